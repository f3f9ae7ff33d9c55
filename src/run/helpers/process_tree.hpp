// The untraced processes beneath a keeper, which is their subreaper.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <vector>

#include "sys/time.hpp"

namespace faultrun::run {

/// Sends a signal to every descendant of this process, parents first.
void signal_descendants(int signal);

/// Tells from /proc whether the descendants of this process get any further.
class ProgressMeter {
public:
    /// Whether any has started, ended, computed, used a file or a pipe, or slept for a set time,
    /// since the last call. /proc does not count what moves over sockets.
    bool has_advanced();

private:
    std::vector<pid_t> processes_;
    std::uint64_t bytes_ = 0;
    Duration busy_{};
    Time time_ = Clock::now();
};

}  // namespace faultrun::run
