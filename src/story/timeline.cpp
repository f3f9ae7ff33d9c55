// The story's account of what happened, and in which order.

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "story/evidence.hpp"
#include "story/milestones.hpp"
#include "story/phrases.hpp"
#include "story/sections.hpp"

namespace faultrun::story {

namespace {

using Lines = std::vector<std::string>;

constexpr std::size_t steps_shown = 14;

struct TimedLine {
    Duration time;  // From the program's start.
    std::string text;
};

bool is_end(const TimelineEvent& step) {
    return step.as<ThreadEnded>() != nullptr || step.as<ProcessEnded>() != nullptr;
}

bool ends_in_success(const TimelineEvent& step) {
    return step.as<ProcessEnded>() != nullptr && step.as<ProcessEnded>()->exit == sys::Exit{};
}

// `program` is what to call the main process.
std::string who(const Launch& launch, const TimelineEvent& step, const std::string& program) {
    if (step.as<FaultChanged>() != nullptr) return "";
    if (step.as<ProcessEnded>() == nullptr) return "thread " + step.thread.text() + ' ';
    if (step.thread.process == main_thread(launch).process) return program;
    const ProcessRecord* record = find_process(launch, step.thread.process);
    return fmt::format("process {}{}: ", step.thread.process,
                       record == nullptr ? "" : " (" + record->program + ')');
}

// Scripts run programs that fail all the time, and runtimes end their own threads at exit. A server
// may end a thread after each request.
bool matters(const Launch& launch, const TimelineEvent& step, bool is_server) {
    // `stop` has a line of its own.
    if (const auto* signal = step.as<SignalArrived>())
        return signal->sender.kind != Sender::Kind::stop || signal->ignored;
    if (!is_end(step)) return true;
    const auto* process_end = step.as<ProcessEnded>();
    const auto is_its = [&](const auto& it) {
        return process_end == nullptr ? it.thread == step.thread
                                      : it.thread.process == step.thread.process;
    };
    if (std::ranges::any_of(launch.injections, is_its) ||
        std::ranges::any_of(launch.exceptions, is_its))
        return true;
    if (process_end == nullptr) return launch.ending != Ending::exited && !is_server;
    const auto failed = [&](const TimelineEvent& it) {
        return it.as<CallEnded>() != nullptr && !it.is_injection() && is_its(it);
    };
    return step.thread == main_thread(launch) || process_end->exit.signal != 0 ||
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
    const Launch& launch = judged.program();
    const auto by_main = [&](const auto& it) {
        return it.thread == main_thread(launch) && it.time >= hit;
    };
    if (std::ranges::any_of(launch.injections, by_main)) return "";
    const auto noticed = [&](Duration time) {
        return "the main thread noticed within " + duration_text(time - hit) + " of the first hit";
    };
    if (const auto raised = std::ranges::find_if(launch.exceptions, by_main);
        raised != launch.exceptions.end())
        return noticed(raised->time);
    const bool wrote = std::ranges::any_of(launch.error_lines, by_main);
    const bool failed = launch.exit && launch.exit->signal == 0 && launch.exit->code != 0;
    if (wrote && failed) return noticed(launch.elapsed());
    const bool unaware = !launch.exit || (launch.exit == sys::Exit{} && judged.run.check &&
                                          !judged.run.check->passed);
    return unaware && !wrote ? "the main thread gave no sign of noticing on stderr" : "";
}

// With repeats counted. The first fault of the run is at `from`, if `starts_at_fault`.
std::vector<TimelineEvent> steps_from(const Launch& launch,
                                      std::vector<TimelineEvent>::const_iterator from,
                                      bool starts_at_fault, bool is_server) {
    std::vector<TimelineEvent> steps;
    for (auto next = from; next != launch.timeline.end(); ++next) {
        if (!matters(launch, *next, is_server)) continue;
        const auto told = std::ranges::find_if(steps, [&](auto& it) { return it.repeats(*next); });
        if (told == steps.end()) {
            steps.push_back(*next);
        } else {
            told->count += next->count;
        }
    }
    // The section on the fault has told of these.
    const auto starts_with_one = [&] {
        return starts_at_fault && !steps.empty() && steps[0].count == 1;
    };
    if (starts_with_one() && steps[0].as<FaultChanged>() != nullptr) steps.erase(steps.begin());
    if (starts_with_one() && steps[0].is_injection()) steps.erase(steps.begin());
    return steps;
}

void add_milestones(std::vector<TimedLine>& lines, const std::string& whose,
                    const std::vector<Milestone>& milestones, Duration origin) {
    for (const Milestone& it : milestones) {
        if (it.time >= origin) lines.push_back({it.time, whose + it.text});
    }
}

// Every service is stopped at the end of every run, which is no news.
std::vector<Milestone> before_last_stop(std::vector<Milestone> milestones) {
    using enum Milestone::Kind;
    const auto life = std::find_if(milestones.rbegin(), milestones.rend(),
                                   [](const Milestone& it) { return it.kind == start; });
    milestones.erase(std::ranges::find(life.base(), milestones.end(), stop, &Milestone::kind),
                     milestones.end());
    return milestones;
}

// `origin` is the time of the run's first fault. It is empty until a launch has had one.
void add_launch(std::vector<TimedLine>& lines, const JudgedRun& judged, const Launch& launch,
                std::optional<Duration>& origin) {
    const Scenario& scenario = judged.scenario;
    const bool is_recovery = &launch == judged.run.recovery();
    const bool is_alone =
        !scenario.is_server() && !scenario.recover && scenario.services.empty() && !launch.ready;
    const std::string name = is_recovery            ? "recovery: "
                             : scenario.is_server() ? "server: "
                             : is_alone             ? ""
                                                    : "program: ";
    const auto fault = first_fault(launch);
    const bool starts_at_fault = !origin && fault != launch.timeline.end();
    if (starts_at_fault) {
        origin = launch.start + fault->time;
        lines.clear();
    }
    add_milestones(lines, name,
                   launch_milestones(scenario, launch, is_recovery ? Phase::recover : Phase::run),
                   origin.value_or(Duration{}));
    const std::string prefix = is_recovery ? name : "";
    for (const TimelineEvent& step :
         steps_from(launch, starts_at_fault ? fault : launch.timeline.begin(), starts_at_fault,
                    scenario.is_server())) {
        lines.push_back(
            {launch.start + step.time,
             fmt::format("{}{}{}{}", prefix, who(launch, step, is_recovery ? "" : name),
                         phrase(step),
                         step.count > 1 ? fmt::format(" ({} times)", step.count) : "")});
    }
    const Duration end = launch.start + launch.elapsed();
    if (launch.ending == Ending::deadlock)
        lines.push_back({end, prefix + "deadlock: every thread waits, and nothing can wake one"});
    if (const auto& timeout = launch.clock.tcp_timeout) {
        lines.push_back(
            {launch.start + timeout->time, prefix + "the kernel gave up on " + timeout->peer});
    }
    if (launch.clock.reached_horizon) {
        lines.push_back(
            {end, prefix + state_at_horizon(launch, judge::is_stuck_at_horizon(launch))});
    } else if (launch.ending == Ending::timeout) {
        lines.push_back(
            {end, scenario.recover ? name + "the timeout ended it" : "the timeout ended the run"});
    }
}

}  // namespace

std::vector<TimelineEvent>::const_iterator first_fault(const Launch& launch) {
    return std::ranges::find_if(launch.timeline, [](const TimelineEvent& it) {
        return it.is_injection() || it.as<FaultChanged>() != nullptr;
    });
}

Lines sequel(const JudgedRun& judged) {
    const Observation& run = judged.run;
    std::vector<TimedLine> timed;
    std::optional<Duration> fault;
    if (is_cut_afterwards(judged)) {
        if (run.recovery() == nullptr) return {};
        fault = run.recovery()->start;
        add_launch(timed, judged, *run.recovery(), fault);
    } else {
        for (const Launch& launch : run.launches) add_launch(timed, judged, launch, fault);
    }
    const Duration origin = fault.value_or(Duration{});
    for (const HelperRecord& service : run.services) {
        add_milestones(timed, "service " + service.name + ": ",
                       before_last_stop(service_milestones(service)), origin);
    }
    add_milestones(timed, "workload: ", workload_milestones(run), origin);
    std::ranges::stable_sort(timed, {}, &TimedLine::time);

    Lines lines;
    const auto offset = [&](const TimedLine& it) {
        return '+' + time_text(it.time - origin, judged.scenario.skips_time());
    };
    std::size_t width = 8;
    for (const TimedLine& it : timed) {
        if (judged.scenario.skips_time()) width = std::max(width, offset(it).size() + 1);
    }
    for (const TimedLine& it : timed)
        lines.push_back(fmt::format("{:<{}} {}", offset(it), width, it.text));
    if (const std::size_t count = lines.size(); count > steps_shown) {
        lines.insert(lines.erase(lines.begin() + steps_shown / 2, lines.end() - steps_shown / 2),
                     fmt::format("({} more in report.json)", count - steps_shown));
    }
    return lines;
}

Lines order(const JudgedRun& judged) {
    if (judged.run.power_cut) return {};
    const Launch& launch = judged.program();
    const auto fault = first_fault(launch);
    const auto from = fault != launch.timeline.end() ? fault : launch.timeline.begin();
    const bool is_server = judged.scenario.is_server();
    const auto end = std::find_if(from, launch.timeline.end(), [&](const TimelineEvent& it) {
        const bool is_routine = is_server && it.as<ThreadEnded>() != nullptr &&
                                uncaught_in_thread(launch, it.thread) == nullptr;
        return is_end(it) && !ends_in_success(it) && !is_routine &&
               !is_after_stop(launch, it.time) && matters(launch, it, is_server);
    });
    // Where nothing ended, the runtime may have handed the error to the main thread, unseen.
    if (end == launch.timeline.end() || end->thread == main_thread(launch)) return {};
    Lines lines{end_text(launch, *end, std::none_of(from, end, is_end))};
    // A server's main thread need not learn of what goes wrong with one request.
    if (launch.injections.empty() || is_server) return lines;
    if (std::string text = main_thread_text(judged, launch.injections.front().time); !text.empty())
        lines.push_back(std::move(text));
    return lines;
}

}  // namespace faultrun::story
