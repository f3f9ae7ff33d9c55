#pragma once

#include <algorithm>
#include <chrono>

namespace faultrun::components {

/// The time at which a call stops waiting. It converts from a time point, or from a duration
/// counted from now, so that `flush(2s)` and `flush(start + 2s)` both work.
class Deadline {
public:
    using Clock = std::chrono::steady_clock;

    Deadline(Clock::time_point time) : time_(std::min(time, Clock::now() + longest)) {}

    template <class Rep, class Period>
    Deadline(std::chrono::duration<Rep, Period> wait) : time_(Clock::now()) {
        // The comparison is in floating point, as hours::max() would overflow in nanoseconds.
        const std::chrono::duration<double> seconds = wait;
        if (seconds >= longest) {
            time_ += longest;
        } else if (seconds.count() > 0) {
            time_ += std::chrono::ceil<Clock::duration>(wait);
        }
    }

    static Deadline never() { return longest; }

    Clock::time_point time() const { return time_; }

private:
    static constexpr std::chrono::hours longest{24 * 365 * 100};

    Clock::time_point time_;
};

}  // namespace faultrun::components
