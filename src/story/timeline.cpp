// The story's account of what happened, and in which order.

#include <fmt/core.h>

#include <algorithm>

#include "story/evidence.hpp"
#include "story/phrases.hpp"
#include "story/sections.hpp"

namespace faultrun::story {

namespace {

using Lines = std::vector<std::string>;

constexpr std::size_t steps_shown = 14;

bool is_end(const TimelineEvent& step) {
    return step.as<ThreadEnded>() != nullptr || step.as<ProcessEnded>() != nullptr;
}

bool ends_in_success(const TimelineEvent& step) {
    return step.as<ProcessEnded>() != nullptr && step.as<ProcessEnded>()->exit == sys::Exit{};
}

std::string who(const Launch& launch, const TimelineEvent& step) {
    if (step.as<FaultChanged>() != nullptr) return "";
    if (step.as<ProcessEnded>() == nullptr) return "thread " + step.thread.text() + ' ';
    if (step.thread.process == root_process) return "";
    const ProcessRecord* record = find_process(launch, step.thread.process);
    return fmt::format("process {}{}: ", step.thread.process,
                       record == nullptr ? "" : " (" + record->program + ')');
}

// Scripts run programs that fail all the time, and runtimes end their own threads at exit.
bool matters(const Launch& launch, const TimelineEvent& step) {
    if (!is_end(step)) return true;
    const auto* process_end = step.as<ProcessEnded>();
    const auto is_its = [&](const auto& it) {
        return process_end == nullptr ? it.thread == step.thread
                                      : it.thread.process == step.thread.process;
    };
    if (std::ranges::any_of(launch.injections, is_its) ||
        std::ranges::any_of(launch.exceptions, is_its))
        return true;
    if (process_end == nullptr) return launch.ending != Ending::exited;
    const auto failed = [&](const TimelineEvent& it) {
        return it.as<CallEnded>() != nullptr && !it.is_injection() && is_its(it);
    };
    return step.thread == ThreadId{} || process_end->exit.signal != 0 ||
           std::ranges::any_of(launch.timeline, failed);
}

// "thread 1:2 ended first, by itself, after an uncaught OSError"
std::string end_text(const Launch& launch, const TimelineEvent& end, bool is_first) {
    const bool is_thread = end.as<ThreadEnded>() != nullptr;
    const ProcessRecord* process = is_thread ? nullptr : find_process(launch, end.thread.process);
    const RaisedException* raised = process != nullptr ? uncaught_in_process(launch, *process)
                                                       : uncaught_in_thread(launch, end.thread);
    return fmt::format("{} ended{}, {}{}", Casualty{is_thread, end.thread}.name(),
                       is_first ? " first" : "", is_thread ? "by itself" : phrase(end),
                       raised != nullptr ? ", after an uncaught " + raised->exception.type : "");
}

// To be hit or killed is not to notice. It may have noticed before it gave a sign, hence "within".
std::string main_thread_text(const JudgedRun& judged, Duration hit) {
    const Launch& launch = judged.launch();
    const auto by_main = [&](const auto& it) { return it.thread == ThreadId{} && it.time >= hit; };
    if (std::ranges::any_of(launch.injections, by_main)) return "";
    const auto noticed = [&](Duration time) {
        return "the main thread noticed within " + duration_text(time - hit) + " of the first hit";
    };
    if (const auto raised = std::ranges::find_if(launch.exceptions, by_main);
        raised != launch.exceptions.end())
        return noticed(raised->time);
    const bool wrote = std::ranges::any_of(launch.error_lines, by_main);
    const bool failed = launch.exit && launch.exit->signal == 0 && launch.exit->code != 0;
    if (wrote && failed) return noticed(launch.duration);
    const bool unaware = !launch.exit || (launch.exit == sys::Exit{} && judged.run.check &&
                                          !judged.run.check->passed);
    return unaware && !wrote ? "the main thread gave no sign of noticing on stderr" : "";
}

}  // namespace

std::vector<TimelineEvent>::const_iterator first_fault(const Launch& launch) {
    return std::ranges::find_if(launch.timeline, [](const TimelineEvent& it) {
        return it.is_injection() || it.as<FaultChanged>() != nullptr;
    });
}

Lines sequel(const Launch& launch) {
    const auto fault = first_fault(launch);
    const bool has_fault = fault != launch.timeline.end();
    std::vector<TimelineEvent> steps;
    for (auto next = has_fault ? fault : launch.timeline.begin(); next != launch.timeline.end();
         ++next) {
        if (!matters(launch, *next)) continue;
        const auto told = std::ranges::find_if(steps, [&](auto& it) { return it.repeats(*next); });
        if (told == steps.end()) {
            steps.push_back(*next);
        } else {
            told->count += next->count;
        }
    }
    // The section on the fault has told of these.
    const auto starts_with_one = [&] { return has_fault && !steps.empty() && steps[0].count == 1; };
    if (starts_with_one() && steps[0].as<FaultChanged>() != nullptr) steps.erase(steps.begin());
    if (starts_with_one() && steps[0].is_injection()) steps.erase(steps.begin());

    Lines lines;
    const auto add = [&](Duration time, const std::string& text) {
        const Duration since = has_fault ? time - fault->time : time;
        lines.push_back(fmt::format("{:<8} {}", '+' + duration_text(since), text));
    };
    for (const TimelineEvent& step : steps) {
        add(step.time, who(launch, step) + phrase(step) +
                           (step.count > 1 ? fmt::format(" ({} times)", step.count) : ""));
    }
    if (launch.ending == Ending::deadlock)
        add(launch.duration, "deadlock: every thread waits, and nothing can wake one");
    if (launch.ending == Ending::timeout) add(launch.duration, "the timeout ended the run");
    if (const std::size_t count = lines.size(); count > steps_shown) {
        lines.insert(lines.erase(lines.begin() + steps_shown / 2, lines.end() - steps_shown / 2),
                     fmt::format("({} more in report.json)", count - steps_shown));
    }
    return lines;
}

Lines order(const JudgedRun& judged) {
    const Launch& launch = judged.launch();
    const auto fault = first_fault(launch);
    const auto from = fault != launch.timeline.end() ? fault : launch.timeline.begin();
    const auto end = std::find_if(from, launch.timeline.end(), [&](const TimelineEvent& it) {
        return is_end(it) && !ends_in_success(it) && matters(launch, it);
    });
    // Where nothing ended, the runtime may have handed the error to the main thread, unseen.
    if (end == launch.timeline.end() || end->thread == ThreadId{}) return {};
    Lines lines{end_text(launch, *end, std::none_of(from, end, is_end))};
    if (launch.injections.empty()) return lines;
    if (std::string text = main_thread_text(judged, launch.injections.front().time); !text.empty())
        lines.push_back(std::move(text));
    return lines;
}

}  // namespace faultrun::story
