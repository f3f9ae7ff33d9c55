// The one clock that everything is timed by.
#pragma once

#include <chrono>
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

/// For people: "0.2 ms", "31 ms", "1.4s", "forever".
std::string duration_text(Duration duration);

}  // namespace faultrun
