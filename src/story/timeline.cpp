#include "story/timeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "story/evidence.hpp"

namespace faultrun::story {

namespace {

using Kind = TimelineEvent::Kind;
using Lines = std::vector<std::string>;

constexpr std::size_t steps_shown = 14;

std::string who(const Observation& run, const TimelineEvent& happening) {
    if (happening.thread.empty()) return "";
    const std::string process = model::process_of(happening.thread);
    if (happening.kind != Kind::process_end) return "thread " + happening.thread + ' ';
    const model::ProcessRecord* record = find_process(run, process);
    if (process == "1") return "";
    return fmt::format("process {}{}: ", process,
                       record == nullptr ? "" : " (" + record->program + ')');
}

// For a process_end. One whose record was left out counts as a success.
sys::Exit exit_at(const Observation& run, const TimelineEvent& step) {
    const model::ProcessRecord* record = find_process(run, model::process_of(step.thread));
    return record != nullptr ? record->exit : sys::Exit{};
}

// Scripts run programs that fail all the time, and runtimes end their own threads at exit.
bool matters(const Observation& run, const TimelineEvent& step) {
    if (step.kind != Kind::thread_end && step.kind != Kind::process_end) return true;
    const bool is_thread = step.kind == Kind::thread_end;
    const auto is_its = [&](const auto& it) {
        return is_thread ? it.thread == step.thread
                         : model::process_of(it.thread) == model::process_of(step.thread);
    };
    if (std::ranges::any_of(run.injections, is_its) || std::ranges::any_of(run.exceptions, is_its))
        return true;
    if (is_thread) return run.ending != model::Ending::exited;
    const auto failed = [&](const TimelineEvent& it) {
        return it.kind == Kind::failed_call && is_its(it);
    };
    return step.thread == "1:1" || exit_at(run, step).signal != 0 ||
           std::ranges::any_of(run.timeline, failed);
}

// "thread 1:2 ended first, by itself, after an uncaught OSError"
std::string end_text(const Observation& run, const TimelineEvent& end, bool is_first) {
    const bool is_thread = end.kind == Kind::thread_end;
    const std::string name = is_thread ? end.thread : model::process_of(end.thread);
    const model::ProcessRecord* process = is_thread ? nullptr : find_process(run, name);
    const model::RaisedException* raised =
        process != nullptr ? uncaught_in_process(run, *process) : uncaught_in_thread(run, name);
    return fmt::format("{} {} ended{}, {}{}", is_thread ? "thread" : "process", name,
                       is_first ? " first" : "", is_thread ? "by itself" : end.text,
                       raised != nullptr ? ", after an uncaught " + raised->exception.type : "");
}

// To be hit or killed is not to notice. It may have noticed before it gave a sign, hence "within".
std::string main_thread_text(const Observation& run, Duration hit) {
    const auto by_main = [&](const auto& it) { return it.thread == "1:1" && it.time >= hit; };
    if (std::ranges::any_of(run.injections, by_main)) return "";
    const auto noticed = [&](Duration time) {
        return "the main thread noticed within " + duration_text(time - hit) + " of the first hit";
    };
    if (const auto raised = std::ranges::find_if(run.exceptions, by_main);
        raised != run.exceptions.end())
        return noticed(raised->time);
    const bool wrote = std::ranges::any_of(run.error_lines, by_main);
    const bool failed = run.exit && run.exit->signal == 0 && run.exit->code != 0;
    if (wrote && failed) return noticed(run.duration);
    const bool unaware = !run.exit || (run.exit == sys::Exit{} && run.check && !run.check->passed);
    return unaware && !wrote ? "the main thread gave no sign of noticing on stderr" : "";
}

}  // namespace

std::vector<TimelineEvent>::const_iterator first_fault(const Observation& run) {
    return std::ranges::find_if(run.timeline, [](const TimelineEvent& it) {
        return it.kind == Kind::injection || it.kind == Kind::event;
    });
}

Lines sequel(const Observation& run) {
    const auto fault = first_fault(run);
    const bool has_fault = fault != run.timeline.end();
    const Duration origin = has_fault ? fault->time : Duration{};
    std::vector<TimelineEvent> steps;
    std::map<std::pair<std::string, std::string>, std::size_t> told;
    for (auto next = has_fault ? fault : run.timeline.begin(); next != run.timeline.end(); ++next) {
        if (!matters(run, *next)) continue;
        const auto [entry, is_new] =
            told.emplace(std::pair(next->thread, next->text), steps.size());
        if (is_new) {
            steps.push_back(*next);
        } else {
            steps[entry->second].count += next->count;
        }
    }
    // What the fault's own lines have said.
    for (const Kind kind : {Kind::event, Kind::injection}) {
        if (has_fault && !steps.empty() && steps[0].kind == kind && steps[0].count == 1)
            steps.erase(steps.begin());
    }
    if (run.ending != model::Ending::exited) {
        const bool proven = run.ending == model::Ending::deadlock;
        steps.push_back({.time = run.duration,
                         .text = proven ? "deadlock: every thread waits, and nothing can wake one"
                                        : "the timeout ended the run"});
    }
    Lines lines;
    for (std::size_t i = 0; i < steps.size(); ++i) {
        if (steps.size() > steps_shown && i == steps_shown / 2) {
            lines.push_back(fmt::format("({} more in report.json)", steps.size() - steps_shown));
            i = steps.size() - steps_shown / 2;
        }
        const TimelineEvent& step = steps[i];
        lines.push_back(fmt::format("{:<8} {}{}{}", '+' + duration_text(step.time - origin),
                                    who(run, step), step.text,
                                    step.count > 1 ? fmt::format(" ({} times)", step.count) : ""));
    }
    return lines;
}

Lines order(const Observation& run) {
    const auto fault = first_fault(run);
    const auto from = fault != run.timeline.end() ? fault : run.timeline.begin();
    const auto is_end = [](const TimelineEvent& it) {
        return it.kind == Kind::thread_end || it.kind == Kind::process_end;
    };
    const auto end = std::find_if(from, run.timeline.end(), [&](const TimelineEvent& it) {
        return is_end(it) && (it.kind == Kind::thread_end || exit_at(run, it) != sys::Exit{}) &&
               matters(run, it);
    });
    // Where nothing ended, the runtime may have handed the error to the main thread, unseen.
    if (end == run.timeline.end() || end->thread == "1:1") return {};
    Lines lines{end_text(run, *end, std::none_of(from, end, is_end))};
    if (run.injections.empty()) return lines;
    if (std::string text = main_thread_text(run, run.injections.front().time); !text.empty())
        lines.push_back(std::move(text));
    return lines;
}

}  // namespace faultrun::story
