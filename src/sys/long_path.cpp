#include "sys/long_path.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>
#include <climits>
#include <filesystem>

#include "sys/maps.hpp"

namespace faultrun::sys {

namespace {

std::string link_to(const Fd& file) {
    return "/proc/self/fd/" + std::to_string(file.get());
}

std::optional<std::string> name_in(const Fd& parent, const Fd& child) {
    namespace fs = std::filesystem;
    struct stat wanted {};
    if (::fstat(child.get(), &wanted) < 0) return std::nullopt;
    std::error_code error;
    for (fs::directory_iterator entry(link_to(parent), error), end; entry != end;
         entry.increment(error)) {
        struct stat info {};
        if (::lstat(entry->path().c_str(), &info) == 0 && info.st_ino == wanted.st_ino &&
            info.st_dev == wanted.st_dev)
            return entry->path().filename();
    }
    return std::nullopt;
}

// Climbs until the kernel can name the folder.
std::optional<std::string> path_of_folder(Fd folder) {
    for (std::string below;;) {
        Fd parent(::openat(folder.get(), "..", O_PATH | O_CLOEXEC));
        const auto name = name_in(parent, folder);
        if (!name) return std::nullopt;
        below.insert(0, '/' + *name);
        folder = std::move(parent);
        if (const auto above = read_link(link_to(folder))) return *above + below;
        if (errno != ENAMETOOLONG) return std::nullopt;
    }
}

// A file does not lead to its folder, but the list of mappings shows paths of any length.
std::optional<std::string> path_of_file(const std::string& link) {
    const Fd file(::open(link.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    void* const page = ::mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, file.get(), 0);
    if (page == MAP_FAILED) return std::nullopt;
    const std::string maps = read_file("/proc/self/maps").value_or("");
    ::munmap(page, 1);
    for (const Region& region : parse_maps(maps)) {
        if (region.start == reinterpret_cast<std::uint64_t>(page)) return region.path;
    }
    return std::nullopt;
}

}  // namespace

ShortPath::ShortPath(std::string path) : text_(std::move(path)) {
    while (text_.size() >= PATH_MAX) {
        const std::size_t cut = text_.rfind('/', PATH_MAX - 1);
        // No name is that long, so the call is left to fail.
        if (cut == std::string::npos || cut < PATH_MAX / 2) return;
        Fd folder(::open(text_.substr(0, cut).c_str(), O_PATH | O_CLOEXEC));
        if (!folder) return;
        folder_ = std::move(folder);
        text_.replace(0, cut, link_to(folder_));
    }
}

std::optional<std::string> read_proc_link(const std::string& link) {
    auto text = read_link(link);
    struct stat info {};
    if (text || errno != ENAMETOOLONG || ::stat(link.c_str(), &info) < 0) return text;
    if (S_ISDIR(info.st_mode)) return path_of_folder(Fd(::open(link.c_str(), O_PATH | O_CLOEXEC)));
    return S_ISREG(info.st_mode) ? path_of_file(link) : std::nullopt;
}

}  // namespace faultrun::sys
