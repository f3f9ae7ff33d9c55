// What a story says of a clock that skipped.

#include <fmt/format.h>

#include <algorithm>

#include "story/evidence.hpp"
#include "story/sections.hpp"

namespace faultrun::story {

namespace {

// "1 h, of which 59 min 58 s were skipped"
std::string time_with_skipped(const Launch& launch) {
    const std::string whole = long_duration_text(launch.elapsed());
    if (launch.clock.skipped == Duration{}) return whole + ", of which none was skipped";
    return fmt::format("{}, of which {} were skipped", whole,
                       long_duration_text(launch.clock.skipped));
}

// A runtime's helper threads wait too, so a socket or a pipe of any thread says more than they do.
std::string awaited_at_end(const Launch& launch) {
    const auto main =
        std::ranges::find(launch.blocked, main_thread(launch), &BlockedThread::thread);
    const auto is_cause = [&](const AwaitedFile& file) {
        const auto is_on_it = [&](const TimelineEvent& event) {
            const auto* fault = event.as<FaultChanged>();
            return fault != nullptr && fault->place == file.target;
        };
        return file.silence || std::ranges::any_of(launch.timeline, is_on_it) ||
               std::ranges::count(launch.injections, file.target, &Injection::target) > 0;
    };
    for (const BlockedThread& thread : launch.blocked) {
        const auto cause = std::ranges::find_if(thread.wait.files, is_cause);
        if (cause != thread.wait.files.end()) return cause->target;
    }
    const bool has_one_file = main != launch.blocked.end() && main->wait.files.size() == 1 &&
                              main->wait.what == Wait::For::files;
    return has_one_file ? main->wait.files.front().target : "";
}

}  // namespace

std::string state_at_horizon(const Launch& launch, bool is_stuck) {
    const std::string awaited = is_stuck ? awaited_at_end(launch) : "";
    return fmt::format("still {}{} after {}", is_stuck ? "waiting" : "at work",
                       awaited.empty() ? "" : " for " + awaited, time_with_skipped(launch));
}

std::vector<std::string> skipped_time(const JudgedRun& judged) {
    std::vector<std::string> lines;
    for (const Launch& launch : judged.run.launches) {
        if (launch.clock.skipped == Duration{} || launch.clock.reached_horizon) continue;
        lines.push_back(fmt::format("the {} ran for {}",
                                    &launch == judged.run.recovery() ? "recovery" : "program",
                                    time_with_skipped(launch)));
    }
    return lines;
}

}  // namespace faultrun::story
