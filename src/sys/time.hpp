// The one clock that everything is timed by.
#pragma once

#include <chrono>
#include <ctime>
#include <string>

namespace faultrun {

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Duration = std::chrono::nanoseconds;

/// Longer than any run, yet safe to add to a Time.
inline constexpr Duration forever = std::chrono::hours(24 * 365 * 100);

inline double seconds(Duration duration) {
    return std::chrono::duration<double>(duration).count();
}

/// What one of the kernel's clocks shows, or 0 if there is no such clock.
Duration time_on(clockid_t clock);

/// A time that a program gave may be any value, so it is limited to about `forever`.
Duration duration_of(const timespec& time);
/// `duration` must not be negative.
timespec timespec_of(Duration duration);

/// For people: "0.2 ms", "31 ms", "1.4s", "forever".
std::string duration_text(Duration duration);
/// The same under a minute, and from there on in whole seconds: "2 min 7 s", "1 h".
std::string long_duration_text(Duration duration);

}  // namespace faultrun
