#include "story/comparison.hpp"

#include <fmt/core.h>

#include "sys/text.hpp"

namespace faultrun::story {

std::string divergence(const std::vector<Landing>& recorded, const std::vector<Landing>& now,
                       std::size_t index) {
    const auto text = [&](const std::vector<Landing>& all, const char* if_absent) -> std::string {
        if (index >= all.size()) return if_absent;
        const Landing& it = all[index];
        return fmt::format("{} on {} of {}{}{}", it.result, it.syscall, it.place,
                           it.frame.empty() ? "" : " at ", it.frame);
    };
    return fmt::format("diverged at injection {}: recorded {}; now {}", index + 1,
                       text(recorded, "none"), text(now, "it never came"));
}

std::string different_end(std::size_t recorded_hits, const RunEnd& recorded, std::size_t hits,
                          const RunEnd& now) {
    const auto text = [](const RunEnd& it) {
        return it.outcome + (it.code ? fmt::format(", exit {}", *it.code) : "") +
               (it.signal.empty() ? "" : ", " + it.signal) +
               (it.exception.empty() ? "" : fmt::format(", {} {}", it.exception, it.location));
    };
    const std::string landed =
        recorded_hits == hits
            ? "the faults landed as recorded"
            : fmt::format("the faults began to land as recorded, on {} and not {}",
                          sys::counted(hits, "call"), recorded_hits);
    if (recorded == now)
        return landed + ", and it ended with the same " + text(now) + ", but the signature differs";
    return fmt::format("{}, and the run diverged after them: recorded {}; now {}", landed,
                       text(recorded), text(now));
}

std::string seems_fixed(const std::string& recorded, const std::string& now) {
    return fmt::format(
        "the bug seems fixed: the faults fired, and the outcome is {} where it was {}", now,
        recorded);
}

std::string known_headline(const std::string& outcome) {
    return outcome + ", which is known";
}

std::string amount_tried(std::size_t tried, std::size_t planned, std::size_t places) {
    return fmt::format("tried {} of {} at {}", tried, sys::counted(planned, "fault"),
                       sys::counted(places, "place"));
}

std::string doubt(const std::string& program, const judge::Coverage& coverage) {
    if (coverage.tried == 0) {
        return fmt::format("{}: explore had {} to try, and tried none", program,
                           sys::counted(coverage.planned, "fault"));
    }
    return fmt::format("{}: explore saw {} that it could neither confirm nor dismiss", program,
                       sys::counted(coverage.unsettled, "failure"));
}

}  // namespace faultrun::story
