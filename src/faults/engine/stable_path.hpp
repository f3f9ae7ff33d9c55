// Names for files that stay the same from run to run.
#pragma once

#include <sys/types.h>

#include <set>
#include <string>
#include <string_view>

namespace faultrun::faults {

/// A glob for `path`, with `*` for each number in it that is one of `pids` or looks like a time,
/// and for the name of the host between dots.
std::string stable_glob(std::string_view path, const std::set<pid_t>& pids,
                        const std::string& host);

/// The name for a memfd that takes the place of the file at `path`. The name holds the path, so
/// that selectors still find the file. `id` tells it from other placeholders, and has no slash.
std::string placeholder_name(std::string_view id, std::string_view path);

/// For a placeholder, the path of the file that it replaces. Any other path is returned as it is.
std::string_view former_path(std::string_view path);

/// `path` as a scenario would write it: relative if it is in `directory`.
std::string_view relative_to(std::string_view directory, std::string_view path);

}  // namespace faultrun::faults
