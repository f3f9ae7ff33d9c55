// Decides when the tracer polls for the next stop in place of sleeping until it comes.
#pragma once

#include <functional>

#include "sys/time.hpp"

namespace faultrun::trace {

/// Waking a sleeping tracer costs as much as the rest of a stop. Polling saves that, but wastes a
/// processor unless stops come in quick succession, and loses the tracer its turn on a busy
/// machine.
class StopPoller {
public:
    /// Calls `has_stop` for a moment, if that has been paying off, and returns whether it came
    /// true. Calls `poll_others` now and then, for what only a sleep would see.
    bool poll(const std::function<bool()>& has_stop, const std::function<void()>& poll_others);
    /// The tracer has slept this long, and then found a stop or something else.
    void slept(Duration time, bool found_stop);

private:
    int credit_ = 0;
    Time next_look_;
};

}  // namespace faultrun::trace
