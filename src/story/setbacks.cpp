#include "story/setbacks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "story/evidence.hpp"
#include "story/phrases.hpp"
#include "story/tasks.hpp"
#include "sys/lookup.hpp"
#include "sys/names.hpp"
#include "sys/text.hpp"

namespace faultrun::story {

namespace {

using Lines = std::vector<std::string>;

constexpr std::size_t last_lines_shown = 3;
constexpr std::size_t last_line_bytes = 300;

// "exit 1, after an uncaught KeyError at app.py:7"
std::string cause_of_end(const Launch& launch) {
    std::string text = launch.exit.value_or(sys::Exit{}).describe();
    const ProcessRecord* origin = launch.processes.empty()
                                      ? nullptr
                                      : judge::origin_of_crash(launch, launch.processes.front());
    if (origin == nullptr) return text;
    if (const RaisedException* raised = uncaught_in_process(launch, *origin)) {
        const Exception& it = raised->exception;
        return fmt::format("{}, after an uncaught {}{}{}", text, it.type,
                           it.location.empty() ? "" : " at ", it.location);
    }
    const Frame* frame = origin->ended_by.is_own_doing() ? leading_frame(origin->stack) : nullptr;
    return frame == nullptr ? text : text + ", at " + describe(*frame);
}

// ", and its main thread waits in flock at app.py:7". Empty unless the launch had come to rest.
std::string resting_place(const Launch& launch) {
    const auto main =
        std::ranges::find(launch.blocked, main_thread(launch), &BlockedThread::thread);
    const bool rests = launch.ending == Ending::deadlock || launch.activity.idle;
    if (!rests || main == launch.blocked.end() || main->syscall.empty() ||
        awaits_connections(*main))
        return "";
    if (const WaitingTasks* tasks = tasks_behind(launch, *main)) {
        const Frame& own = *own_frame(tasks->stack);
        return fmt::format(", and {} at {}", who_waits(own.language, tasks->count), describe(own));
    }
    const Frame* frame = leading_frame(main->stack);
    return fmt::format(", and its main thread waits in {}{}", main->syscall,
                       frame == nullptr ? "" : " at " + describe(*frame));
}

// For a launch that faultrun had to end. Empty if the workload's line says it all.
std::string unfinished(const Scenario& scenario, const Launch& launch, bool is_stuck) {
    if (launch.stopped) {
        return fmt::format("{} after {}: it was still there {} later",
                           is_stuck ? "does not end" : "had not yet ended",
                           sys::signal_name(scenario.stop),
                           time_text(launch.elapsed() - *launch.stopped, scenario.skips_time()));
    }
    if (launch.stage == Stage::ready) return "never got ready";
    if (launch.ending == Ending::deadlock) return "is in a deadlock";
    if (launch.clock.reached_horizon) return "had not ended at the horizon";
    if (launch.stage == Stage::checks) return "was still being checked at the timeout";
    return launch.stage == Stage::end ? "had not ended at the timeout" : "";
}

// What follows the launch's name. Empty if there is nothing to hold against it.
std::string shortfall(const Scenario& scenario, const Launch& launch, bool is_stuck) {
    if (launch.ending != Ending::exited) {
        const std::string text = unfinished(scenario, launch, is_stuck);
        return text.empty() ? "" : text + resting_place(launch);
    }
    if (!launch.exit) return "";
    const char* what = "failed";
    if (scenario.is_server() && launch.stage == Stage::ready) {
        what = "ended before it was ready";
    } else if (judge::ends_well(scenario, launch)) {
        return "";
    } else if (scenario.is_server()) {
        what = launch.stopped ? "failed as it stopped" : "ended before its `stop`";
    }
    return fmt::format("{} ({})", what, cause_of_end(launch));
}

std::string of_workload(const Observation& run) {
    if (!run.workload || run.workload->exit == sys::Exit{}) return "";
    if (run.workload->exit) return "the workload failed (" + run.workload->exit->describe() + ')';
    if (run.program().ending == Ending::deadlock) return "the workload had not ended";
    return run.workload->stuck ? "the workload was stuck at the timeout"
                               : "the workload was still running at the timeout";
}

void add_last_lines(Lines& lines, const char* stream, std::string_view text) {
    Lines last;
    while (last.size() < last_lines_shown && !(text = sys::trim(text)).empty()) {
        const std::size_t start = text.rfind('\n') + 1;
        const std::string_view line = sys::trim(text.substr(start));
        std::size_t size = 0;
        while (size < std::min(line.size(), last_line_bytes))
            size += sys::first_character(line.substr(size)).length;
        last.push_back(
            fmt::format("{}: {}{}", stream, line.substr(0, size), size < line.size() ? "..." : ""));
        text = text.substr(0, start);
    }
    lines.insert(lines.end(), last.rbegin(), last.rend());
}

bool looks_like_idle_server(const Observation& run) {
    return run.error.empty() && run.program().ending == Ending::timeout &&
           only_awaits_connections(run.program());
}

}  // namespace

Lines setbacks(const Scenario& scenario, const Observation& run,
               const std::vector<Outcome>& findings) {
    Lines lines;
    const auto add = [&](const char* name, const std::string& text) {
        if (!text.empty()) lines.push_back(name + text);
    };
    const Launch& program = run.program();
    if ((scenario.is_server() || scenario.recover) && !run.is_cut_short()) {
        add(scenario.is_server() ? "the server " : "the program ",
            shortfall(scenario, program, !sys::contains(findings, Outcome::timeout)));
    }
    if (!run.is_cut_short()) add("", of_workload(run));
    if (has_failed_recovery(scenario, run)) {
        add("the recovery ",
            shortfall(scenario, *run.recovery(), sys::contains(findings, Outcome::unrecoverable)));
    }
    return lines;
}

Lines workload_lines(const JudgedRun& judged) {
    const auto& workload = judged.run.workload;
    // After a failed check, its last lines show how far the server had acknowledged the work.
    const bool matters = has_finding(judged, Outcome::silent_loss) ||
                         has_finding(judged, Outcome::broken_invariant) ||
                         judged.judgement.reason == judge::Reason::no_fault_met;
    if (!workload || judged.run.is_cut_short() || (workload->exit == sys::Exit{} && !matters))
        return {};
    Lines lines;
    add_last_lines(lines, "stdout", workload->printed.out);
    add_last_lines(lines, "stderr", workload->printed.err);
    return lines;
}

Lines recovery_lines(const JudgedRun& judged) {
    if (!has_failed_recovery(judged.scenario, judged.run) &&
        !has_finding(judged, Outcome::silent_loss))
        return {};
    Lines lines;
    add_last_lines(lines, "stderr", judged.run.recovery_printed.err);
    // Some servers log to stdout.
    if (lines.empty()) add_last_lines(lines, "stdout", judged.run.recovery_printed.out);
    return lines;
}

Lines workload_hint(const JudgedRun& judged) {
    const Observation* baseline = judged.baseline;
    // A program that ends by itself without faults is no server, whatever it waits for now.
    const bool has_baseline = baseline != nullptr && baseline->error.empty();
    if (judged.scenario.is_server() ||
        !looks_like_idle_server(has_baseline ? *baseline : judged.run))
        return {};
    return {fmt::format(
        "{} only waits for connections: if it is a server, give {} a `workload` that sends it "
        "requests",
        looks_like_idle_server(judged.run) ? "the program" : "without faults, the program",
        judged.scenario.file.empty() ? "it a scenario file with" : "the scenario")};
}

}  // namespace faultrun::story
