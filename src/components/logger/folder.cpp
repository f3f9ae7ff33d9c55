#include "components/logger/folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>
#include <stdexcept>

#include "sys/fd.hpp"

namespace faultrun::components::detail {
namespace {

bool is_mount_point(const std::string& path) {
    struct statx self {};
    if (::statx(AT_FDCWD, path.c_str(), 0, STATX_TYPE, &self) < 0) {
        if (errno == ENOENT) return false;
        sys::throw_errno("cannot reach " + path);
    }
    if ((self.stx_attributes_mask & STATX_ATTR_MOUNT_ROOT) != 0) {
        return (self.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
    }
    // Before Linux 5.8 there are only device numbers, which miss a bind mount within one disk.
    struct statx above {};
    if (::statx(AT_FDCWD, (path + "/..").c_str(), 0, STATX_TYPE, &above) < 0) {
        sys::throw_errno("cannot reach the parent of " + path);
    }
    return self.stx_dev_major != above.stx_dev_major || self.stx_dev_minor != above.stx_dev_minor;
}

std::string mount_point_above(std::filesystem::path path) {
    while (path.has_relative_path() && !is_mount_point(path)) path = path.parent_path();
    return path;
}

/// An unmounted mount point is an ordinary empty folder. Records written into it would be hidden
/// as soon as the mount came back.
void require_mounted(const std::string& mount) {
    if (mount != "/" && !is_mount_point(mount)) throw std::runtime_error(mount + " is not mounted");
}

/// Returns the stream's newest segment if it reaches `offset`, and otherwise a new segment.
Segment choose_segment(const std::string& folder, const std::string& stream, std::uint64_t offset) {
    std::optional<Segment> newest;
    for (const auto& segment : list_segments(folder)) {
        if (segment.stream == stream) newest = segment;
    }
    if (!newest) return {stream, offset};
    const auto path = folder + '/' + newest->file_name();
    const auto size = size_of(path);
    if (!size) sys::throw_errno("cannot reach " + path);
    return newest->base + *size >= offset ? *newest : Segment{stream, offset};
}

}  // namespace

void Folder::write(const std::string& stream, ByteRange range) {
    if (current && current->stream == stream) {
        range.skip_to(current->base);
        if (write_segment(path, *current, range, IfMissing::give_up)) return;
    }
    if (mount.empty()) mount = mount_point_above(path);
    require_mounted(mount);
    make_folders(path);
    const auto segment = choose_segment(path, stream, range.offset);
    // The bytes before a segment's base have reached the folder already.
    range.skip_to(segment.base);
    if (!write_segment(path, segment, range, IfMissing::create)) {
        throw std::runtime_error(path + '/' + segment.file_name() + " shrank while it was written");
    }
    // The folder may have been unmounted between the first check and the write.
    require_mounted(mount);
    current = segment;
}

bool is_within(const std::string& path, const std::string& folder) {
    return folder == "/" || path == folder || path.starts_with(folder + '/');
}

}  // namespace faultrun::components::detail
