// Reading and setting what a real file has besides its data.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>

#include "power/record/record.hpp"

namespace faultrun::power {

using Status = struct stat;

/// What a path leads to. Only a link in /proc is followed.
std::optional<Status> status_of(const std::string& path);
Attributes attributes_of(const std::string& path, const Status& status);
/// Sets all that this user may.
void set_attributes(const std::string& path, const Attributes& attributes);

/// Opens a regular file of this user's, whatever its mode allows. It is not open if that fails.
sys::Fd open_own(const std::string& path, int access);

inline std::int64_t nanoseconds_of(const timespec& time) {
    return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

/// The top of the run directory is the empty path.
inline std::string child_of(const std::string& folder, const std::string& name) {
    return folder.empty() ? name : folder + '/' + name;
}
inline std::string parent_of(const std::string& path) {
    return path.substr(0, path.rfind('/') == path.npos ? 0 : path.rfind('/'));
}
inline bool is_at_or_beneath(const std::string& path, const std::string& folder) {
    return folder.empty() || (path.starts_with(folder) &&
                              (path.size() == folder.size() || path[folder.size()] == '/'));
}

}  // namespace faultrun::power
