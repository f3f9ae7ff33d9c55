// Files that tell the time. It corrects /proc/uptime, and notes the use of time stamps, which stay
// on real time.
#pragma once

#include "run/observers/observer.hpp"

namespace faultrun::run {

class RealTimeSources {
public:
    RealTimeSources(LaunchContext& context, const trace::SkippingClock& clock)
        : context_(context), clock_(clock) {}

    void add_to(trace::Plan& plan) const;
    /// Returns whether the call's result is needed.
    bool call_started(const trace::Call& call);
    /// Returns the result that the program gets.
    long amend(const trace::Call& call, long result);

private:
    void note_time_stamp(const trace::Call& call);

    LaunchContext& context_;
    const trace::SkippingClock& clock_;
    const Duration start_date_ = time_on(CLOCK_REALTIME_COARSE);
    bool has_noted_ = false;
};

}  // namespace faultrun::run
