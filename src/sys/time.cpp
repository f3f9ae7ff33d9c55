#include "sys/time.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace faultrun {

Duration time_on(clockid_t clock) {
    timespec time{};
    ::clock_gettime(clock, &time);
    return duration_of(time);
}

Duration duration_of(const timespec& time) {
    const auto longest = std::chrono::duration_cast<std::chrono::seconds>(forever);
    return std::clamp(std::chrono::seconds(time.tv_sec), -longest, longest) +
           Duration(std::clamp(time.tv_nsec, 0L, 1'000'000'000L));
}

timespec timespec_of(Duration duration) {
    const std::chrono::seconds second(1);
    return {duration / second, (duration % second).count()};
}

std::string duration_text(Duration duration) {
    const double count = seconds(duration);
    if (duration >= forever) return "forever";
    if (count < 0.00995) return fmt::format("{:.1f} ms", count * 1000);
    if (count < 0.9995) return fmt::format("{:.0f} ms", count * 1000);
    return count < 99.95 ? fmt::format("{:.3g}s", count) : fmt::format("{:.0f}s", count);
}

std::string long_duration_text(Duration duration) {
    using namespace std::chrono_literals;
    if (duration < 1min || duration >= forever) return duration_text(duration);
    std::string text;
    for (const auto& [unit, name] :
         {std::pair<Duration, const char*>{1h, "h"}, {1min, "min"}, {1s, "s"}}) {
        if (duration >= unit)
            text += fmt::format("{}{} {}", text.empty() ? "" : " ", duration / unit, name);
        duration %= unit;
    }
    return text;
}

}  // namespace faultrun
