#include "components/logger/segments.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <climits>
#include <filesystem>
#include <memory>
#include <tuple>

#include "sys/fd.hpp"

namespace faultrun::components::detail {
namespace {

constexpr std::string_view stream_prefix = "events.out.tfevents.";
constexpr std::string_view base_prefix = ".at";
constexpr std::size_t base_digits = 16;

std::optional<Segment> parse_name(std::string_view name) {
    const auto mark = name.rfind(base_prefix);
    if (!name.starts_with(stream_prefix) || mark == std::string_view::npos) return std::nullopt;
    Segment segment{.stream = std::string(name.substr(0, mark))};
    std::from_chars(name.data() + mark + base_prefix.size(), name.data() + name.size(),
                    segment.base);
    return segment.file_name() == name ? std::optional(segment) : std::nullopt;
}

void sync(int fd, const std::string& path) {
    if (TEMP_FAILURE_RETRY(::fdatasync(fd)) == 0) return;
    // EINVAL and ENOTSUP mean that the file system cannot sync, not that data was lost.
    if (errno != EINVAL && errno != ENOTSUP) sys::throw_errno("cannot sync " + path);
}

/// A new name is not durable until its folder is synced.
void sync_folder(const std::string& path) {
    sync(sys::open_file(path, O_RDONLY | O_DIRECTORY).get(), path);
}

/// The caller, or a logger that was killed, may have made the folders above and not synced them.
void sync_folders_above(std::filesystem::path path) {
    struct stat inner {};
    struct stat outer {};
    if (::stat(path.c_str(), &inner) < 0) sys::throw_errno("cannot reach " + path.native());
    while (path.has_relative_path()) {
        path = path.parent_path();
        const sys::Fd folder(static_cast<int>(
            TEMP_FAILURE_RETRY(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC))));
        if (!folder && errno == EACCES) continue;
        if (!folder || ::fstat(folder.get(), &outer) < 0)
            sys::throw_errno("cannot reach " + path.native());
        if (outer.st_dev != inner.st_dev) return;
        sync(folder.get(), path);
    }
}

void write_at(int fd, std::uint64_t offset, std::string_view bytes, const std::string& path) {
    while (!bytes.empty()) {
        const auto count = TEMP_FAILURE_RETRY(
            ::pwrite(fd, bytes.data(), bytes.size(), static_cast<off_t>(offset)));
        if (count == 0) errno = EIO;
        if (count <= 0) sys::throw_errno("cannot write " + path);
        bytes.remove_prefix(count);
        offset += count;
    }
}

}  // namespace

std::string Segment::file_name() const {
    return fmt::format("{}{}{:0{}}", stream, base_prefix, base, base_digits);
}

void ByteRange::skip_to(std::uint64_t start) {
    for (auto& part : parts) {
        if (offset >= start) return;
        const auto count = std::min<std::uint64_t>(start - offset, part.size());
        part.remove_prefix(count);
        offset += count;
    }
    offset = std::max(offset, start);
}

std::string new_stream_name() {
    std::array<char, HOST_NAME_MAX + 1> host{};
    ::gethostname(host.data(), host.size() - 1);
    std::replace(host.begin(), host.end(), '/', '_');
    const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
    return fmt::format("{}{:010}.{:09}.{}.{}", stream_prefix, now.count() / std::nano::den,
                       now.count() % std::nano::den, host.data(), ::gettid());
}

std::vector<Segment> list_segments(const std::string& folder) {
    const auto close = [](DIR* open) { ::closedir(open); };
    const std::unique_ptr<DIR, decltype(close)> listing(::opendir(folder.c_str()), close);
    if (!listing) sys::throw_errno("cannot list " + folder);
    std::vector<Segment> segments;
    for (;;) {
        errno = 0;
        const auto* entry = ::readdir(listing.get());
        if (entry == nullptr) break;
        if (auto segment = parse_name(entry->d_name)) segments.push_back(std::move(*segment));
    }
    if (errno != 0) sys::throw_errno("cannot list " + folder);
    std::sort(segments.begin(), segments.end(), [](const Segment& a, const Segment& b) {
        return std::tie(a.stream, a.base) < std::tie(b.stream, b.base);
    });
    return segments;
}

std::optional<std::uint64_t> size_of(const std::string& path) {
    struct stat status {};
    if (::stat(path.c_str(), &status) == 0) return status.st_size;
    if (errno != ENOENT) sys::throw_errno("cannot reach " + path);
    return std::nullopt;
}

void make_folders(const std::string& path) {
    if (size_of(path)) return;
    const std::string parent = std::filesystem::path(path).parent_path();
    if (parent != path) make_folders(parent);
    if (::mkdir(path.c_str(), 0777) < 0 && errno != EEXIST) sys::throw_errno("cannot make " + path);
}

bool write_segment(const std::string& folder, const Segment& segment, const ByteRange& range,
                   IfMissing if_missing) {
    const auto path = folder + '/' + segment.file_name();
    const bool create = if_missing == IfMissing::create;
    const int flags = O_WRONLY | O_CLOEXEC | (create ? O_CREAT : 0);
    sys::Fd file(static_cast<int>(TEMP_FAILURE_RETRY(::open(path.c_str(), flags, 0666))));
    if (!file && errno == ENOENT && !create) return false;
    if (!file) sys::throw_errno("cannot open " + path);

    struct stat status {};
    if (::fstat(file.get(), &status) < 0) sys::throw_errno("cannot reach " + path);
    auto offset = range.offset - segment.base;
    if (static_cast<std::uint64_t>(status.st_size) < offset) return false;

    for (const auto part : range.parts) {
        write_at(file.get(), offset, part, path);
        offset += part.size();
    }
    sync(file.get(), path);
    if (::close(file.release()) < 0) sys::throw_errno("cannot close " + path);
    if (!create) return true;
    sync_folder(folder);
    sync_folders_above(folder);
    return true;
}

}  // namespace faultrun::components::detail
