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

/// `path` as a scenario would write it: relative if it is in `directory`.
std::string_view relative_to(std::string_view directory, std::string_view path);

}  // namespace faultrun::faults
