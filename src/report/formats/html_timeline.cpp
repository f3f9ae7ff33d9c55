#include "report/formats/html.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "report/formats/digest.hpp"
#include "sys/time.hpp"

namespace faultrun::report {

namespace {

constexpr std::size_t step_limit = 80;
constexpr std::size_t lane_limit = 16;
constexpr std::size_t text_limit = 600;
constexpr std::size_t program_order = 0;
constexpr std::size_t recovery_order = 1;

using StepKind = TimelineEntry::Kind;

// The program, the recovery, the workload or a service.
struct RunPart {
    std::size_t order = program_order;
    std::string name;  // Empty for the program.
};

struct Step : TimelineEntry {
    RunPart part;
};

struct Lane {
    RunPart part;
    std::string thread;
    bool ended = false;  // Or not started yet.

    bool holds(const Step& step) const {
        return part.order == step.part.order && thread == step.thread;
    }
};

std::string lane_name(const RunPart& part, const std::string& thread) {
    return html_text(part.name + (part.name.empty() || thread.empty() ? "" : " ") + thread);
}

// `launch` is a Run or a RecoveryEntry, which ended at `end`.
template <class Entry>
void add_launch_steps(std::vector<Step>& steps, const Entry& launch, const RunPart& part,
                      double end) {
    const std::string main =
        (launch.processes.empty() ? root_process : launch.processes.front().process) + ":1";
    for (const TimelineEntry& entry : launch.timeline) {
        Step step{entry, part};
        if (step.count > 1) step.text += fmt::format(" ({} times)", step.count);
        if (step.is(StepKind::start)) step.thread = ThreadId{}.text();
        if (step.is(StepKind::ready) || step.is(StepKind::stop)) step.thread = main;
        steps.push_back(std::move(step));
    }
    for (const BlockedEntry& it : launch.blocked) {
        std::string text = it.waits_for.empty() ? "still running" : "still waiting";
        if (!it.syscall.empty()) text = "still in " + it.syscall;
        if (!it.waits_for.empty()) text += ", for " + it.waits_for;
        // Orphans are looked at after the program's end.
        const double last = steps.empty() ? end : std::max(end, steps.back().time);
        steps.push_back({{"blocked", it.thread, text, last}, part});
    }
}

std::vector<Step> steps_of(const Run& run) {
    std::vector<Step> steps;
    add_launch_steps(steps, run, {}, run.seconds + run.skipped.value_or(0));
    if (const auto& recovery = run.recovery) {
        add_launch_steps(steps, *recovery, {recovery_order, "recovery"},
                         recovery->start + recovery->seconds + recovery->skipped.value_or(0));
    }
    std::size_t order = recovery_order;
    const auto add_helper = [&](const std::string& name,
                                const std::vector<TimelineEntry>& entries) {
        ++order;
        for (const TimelineEntry& entry : entries) steps.push_back({entry, {order, name}});
    };
    if (run.workload) add_helper("workload", run.workload->timeline);
    for (const ServiceEntry& service : run.services) add_helper(service.name, service.timeline);
    std::ranges::stable_sort(steps, {}, &Step::time);
    return steps;
}

void keep_both_ends(std::vector<Step>& steps) {
    if (steps.size() <= step_limit) return;
    const std::string text = fmt::format("{} more in report.json", steps.size() - step_limit);
    const auto gap = steps.erase(steps.begin() + step_limit / 2, steps.end() - step_limit / 2);
    steps.insert(gap, Step{{"gap", "", text, 0, 0}});
}

std::vector<Lane> lanes_of(const std::vector<Step>& steps) {
    std::vector<Lane> lanes{{{}, ThreadId{}.text()}};
    for (const Step& step : steps) {
        const auto is_its = [&](const Lane& lane) { return lane.holds(step); };
        // A start gets its lane however many threads have come before.
        const bool wants_lane =
            step.is(StepKind::start) || (!step.thread.empty() && lanes.size() < lane_limit);
        if (wants_lane && std::ranges::none_of(lanes, is_its))
            lanes.push_back({step.part, step.thread, step.part.order != program_order});
    }
    std::ranges::sort(lanes, [](const Lane& a, const Lane& b) {
        if (a.part.order != b.part.order) return a.part.order < b.part.order;
        const auto process = [](const Lane& it) {
            return it.thread.substr(0, it.thread.find(':'));
        };
        const int order = ::strverscmp(process(a).c_str(), process(b).c_str());
        return (order != 0 ? order : ::strverscmp(a.thread.c_str(), b.thread.c_str())) < 0;
    });
    return lanes;
}

std::string cell(Lane& lane, const Step& step) {
    const bool is_own = lane.holds(step);
    const bool is_same_part = lane.part.order == step.part.order;
    const bool begins = lane.ended && is_same_part && step.is(StepKind::start);
    if (lane.ended && !begins) return "<td></td>";
    const std::string process = step.thread.substr(0, step.thread.find(':') + 1);
    const bool ends_process = step.is(StepKind::process_end) && lane.thread.starts_with(process);
    // What faultrun had to end has no entry for that, and is gone when the recovery starts.
    if (lane.part.order == program_order && step.part.order == recovery_order) {
        lane.ended = true;
        return "<td></td>";
    }
    lane.ended = (step.is(StepKind::thread_end) && is_own) || (ends_process && is_same_part);
    return fmt::format(R"(<td class="lane{}{}">{}</td>)", begins ? " begin" : "",
                       lane.ended ? " end" : "", is_own ? "<i></i>" : "");
}

std::string offset_text(double offset) {
    const std::chrono::duration<double> length(std::abs(offset));
    return (offset < 0 ? "−" : "+") +
           long_duration_text(std::chrono::duration_cast<Duration>(length));
}

}  // namespace

std::string timeline_html(const Run& run) {
    std::vector<Step> steps = steps_of(run);
    if (steps.empty()) return "";
    const auto fault = std::ranges::find_if(
        steps, [](const Step& it) { return it.is(StepKind::injection) || it.is(StepKind::fault); });
    const bool has_fault = fault != steps.end();
    const double origin = has_fault ? fault->time : 0;
    keep_both_ends(steps);
    std::vector<Lane> lanes = lanes_of(steps);

    std::string html = fmt::format(R"(<div class="scroll"><table class="timeline"><tr><th>{}</th>)",
                                   has_fault ? "from fault" : "from start");
    for (const Lane& lane : lanes)
        html += fmt::format(R"(<th class="thread">{}</th>)", lane_name(lane.part, lane.thread));
    html += "<th></th></tr>\n";
    for (const Step& step : steps) {
        html += fmt::format(R"(<tr class="{}"><td class="time">{}</td>)", html_text(step.kind),
                            step.count == 0 ? "⋮" : offset_text(step.time - origin));
        for (Lane& lane : lanes) html += cell(lane, step);
        html += fmt::format("<td class=\"what\"><small>{}</small> {}</td></tr>\n",
                            lane_name(step.part, step.thread),
                            html_text(both_ends(step.text, text_limit)));
    }
    html += "</table></div>\n";
    const auto unrecorded =
        run.left_out.timeline + (run.recovery ? run.recovery->left_out.timeline : 0);
    if (unrecorded > 0) html += fmt::format("<p>{} more were not recorded.</p>\n", unrecorded);
    return html;
}

}  // namespace faultrun::report
