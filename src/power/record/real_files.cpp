#include "power/record/real_files.hpp"

#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "sys/text.hpp"

namespace faultrun::power {

namespace {

constexpr std::int64_t second = 1'000'000'000;

bool is_proc_link(const std::string& path) {
    return path.starts_with("/proc/");
}

// The kernel sets the labels of security modules by itself.
std::vector<std::pair<std::string, std::string>> extended_attributes(const std::string& path) {
    std::vector<std::pair<std::string, std::string>> found;
    std::array<char, 65536> buffer;
    const auto size = ::listxattr(path.c_str(), buffer.data(), buffer.size());
    const std::string names(buffer.data(), std::max<ssize_t>(size, 0));
    for (const std::string_view piece : sys::split(names, '\0')) {
        const std::string name(piece);
        if (name.starts_with("security.") && name != "security.capability") continue;
        const auto length = ::getxattr(path.c_str(), name.c_str(), buffer.data(), buffer.size());
        if (length >= 0) found.emplace_back(name, std::string(buffer.data(), length));
    }
    std::ranges::sort(found);
    return found;
}

}  // namespace

std::optional<Status> status_of(const std::string& path) {
    Status status{};
    const int flags = is_proc_link(path) ? 0 : AT_SYMLINK_NOFOLLOW;
    if (::fstatat(AT_FDCWD, path.c_str(), &status, flags) < 0) return std::nullopt;
    return status;
}

Attributes attributes_of(const std::string& path, const Status& status) {
    Attributes attributes{status.st_mode, status.st_uid, status.st_gid,
                          nanoseconds_of(status.st_mtim)};
    if (!S_ISLNK(status.st_mode)) attributes.extended = extended_attributes(path);
    return attributes;
}

void set_attributes(const std::string& path, const Attributes& attributes) {
    const char* name = path.c_str();
    // Only root may give a file away.
    [[maybe_unused]] const int refused = ::lchown(name, attributes.user, attributes.group);
    if (!S_ISLNK(attributes.mode)) {
        if (const auto old = extended_attributes(path); old != attributes.extended) {
            ::chmod(name, S_IRWXU);
            for (const auto& it : old) ::removexattr(name, it.first.c_str());
            for (const auto& [key, value] : attributes.extended)
                ::setxattr(name, key.c_str(), value.data(), value.size(), 0);
        }
        ::chmod(name, attributes.mode & ALLPERMS);
    }
    const std::int64_t fraction = (attributes.modified % second + second) % second;
    const timespec time{(attributes.modified - fraction) / second, fraction};
    const std::array times{time, time};
    ::utimensat(AT_FDCWD, name, times.data(), AT_SYMLINK_NOFOLLOW);
}

sys::Fd open_own(const std::string& path, int access) {
    const int flags = access | O_CLOEXEC | O_NONBLOCK | (is_proc_link(path) ? 0 : O_NOFOLLOW);
    sys::Fd file(::open(path.c_str(), flags));
    const auto status = !file && errno == EACCES ? status_of(path) : std::nullopt;
    if (status && ::chmod(path.c_str(), S_IRUSR | S_IWUSR) == 0) {
        file.reset(::open(path.c_str(), flags));
        ::chmod(path.c_str(), status->st_mode & ALLPERMS);
    }
    return file;
}

}  // namespace faultrun::power
