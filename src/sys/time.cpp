#include "sys/time.hpp"

#include <fmt/core.h>

namespace faultrun {

std::string duration_text(Duration duration) {
    const double count = seconds(duration);
    if (duration >= forever) return "forever";
    if (count < 0.00995) return fmt::format("{:.1f} ms", count * 1000);
    if (count < 0.9995) return fmt::format("{:.0f} ms", count * 1000);
    return count < 99.95 ? fmt::format("{:.3g}s", count) : fmt::format("{:.0f}s", count);
}

}  // namespace faultrun
