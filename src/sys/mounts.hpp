// The text of /proc/PID/mountinfo, and the several names that bind mounts give to one file.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace faultrun::sys {

/// Neither path ends in a slash, so the root is the empty string.
struct Mount {
    std::string device;
    std::string root;   ///< The folder of the file system that it shows.
    std::string point;  ///< Where it shows that.
};

/// `root` is the path of the process's root folder, from which its mount points start.
std::vector<Mount> parse_mounts(std::string_view text, std::string_view root = "");

/// For a file that has `path` among the mounts `from`, its other paths among the mounts `to`.
std::vector<std::string> other_paths(std::string_view path, const std::vector<Mount>& from,
                                     const std::vector<Mount>& to);

/// Whether some file has several paths among these mounts.
bool has_overlap(const std::vector<Mount>& mounts);

}  // namespace faultrun::sys
