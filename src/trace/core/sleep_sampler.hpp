// Learns since when each thread has slept, without stopping it.
//
// The kernel ends epoll_wait and its kin at any wake-up, and does not say how much of the timeout
// was left. To stop each such call at its start would slow every event loop.
#pragma once

#include "trace/core/tasks.hpp"

namespace faultrun::trace {

class SleepSampler {
public:
    Time next_look() const { return next_look_; }
    /// Notes, in Task::last_sleep, the threads that are now asleep in a call with a timeout.
    /// `lead` is how far the program's clock is ahead.
    void look(const Tasks& tasks, Time cutoff, Duration lead);
    /// For a thread that has just stopped: keeps its sample only if this stop is what ended it.
    static void confirm(Task& task);

private:
    static constexpr Duration shortest_gap = std::chrono::milliseconds(20);
    Time next_look_ = Clock::now() + shortest_gap;
};

}  // namespace faultrun::trace
