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

using Step = TimelineEntry;
using StepKind = TimelineEntry::Kind;

struct Lane {
    std::string thread;
    bool ended = false;
};

std::vector<Step> steps_of(const Run& run) {
    std::vector<Step> steps = run.timeline;
    for (Step& step : steps) {
        if (step.count > 1) step.text += fmt::format(" ({} times)", step.count);
    }
    for (const BlockedEntry& it : run.blocked) {
        std::string text = it.waits_for.empty() ? "still running" : "still waiting";
        if (!it.syscall.empty()) text = "still in " + it.syscall;
        if (!it.waits_for.empty()) text += ", for " + it.waits_for;
        steps.push_back({"blocked", it.thread, text, run.seconds});
    }
    return steps;
}

void keep_both_ends(std::vector<Step>& steps) {
    if (steps.size() <= step_limit) return;
    const std::string text = fmt::format("{} more in report.json", steps.size() - step_limit);
    const auto gap = steps.erase(steps.begin() + step_limit / 2, steps.end() - step_limit / 2);
    steps.insert(gap, {"gap", "", text, 0, 0});
}

std::vector<Lane> lanes_of(const std::vector<Step>& steps) {
    std::vector<Lane> lanes{{"1:1"}};
    for (const Step& step : steps) {
        if (!step.thread.empty() && lanes.size() < lane_limit &&
            std::ranges::find(lanes, step.thread, &Lane::thread) == lanes.end())
            lanes.push_back({step.thread});
    }
    std::ranges::sort(lanes, [](const Lane& a, const Lane& b) {
        const auto process = [](const Lane& it) {
            return it.thread.substr(0, it.thread.find(':'));
        };
        const int order = ::strverscmp(process(a).c_str(), process(b).c_str());
        return (order != 0 ? order : ::strverscmp(a.thread.c_str(), b.thread.c_str())) < 0;
    });
    return lanes;
}

std::string cell(Lane& lane, const Step& step) {
    if (lane.ended) return "<td></td>";
    const bool is_own = lane.thread == step.thread;
    const std::string process = step.thread.substr(0, step.thread.find(':') + 1);
    lane.ended = (step.is(StepKind::thread_end) && is_own) ||
                 (step.is(StepKind::process_end) && lane.thread.starts_with(process));
    return fmt::format(R"(<td class="lane{}">{}</td>)", lane.ended ? " end" : "",
                       is_own ? "<i></i>" : "");
}

std::string offset_text(double offset) {
    const std::chrono::duration<double> length(std::abs(offset));
    return (offset < 0 ? "−" : "+") + duration_text(std::chrono::duration_cast<Duration>(length));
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
        html += fmt::format(R"(<th class="thread">{}</th>)", html_text(lane.thread));
    html += "<th></th></tr>\n";
    for (const Step& step : steps) {
        html += fmt::format(R"(<tr class="{}"><td class="time">{}</td>)", html_text(step.kind),
                            step.count == 0 ? "⋮" : offset_text(step.time - origin));
        for (Lane& lane : lanes) html += cell(lane, step);
        html += fmt::format("<td class=\"what\"><small>{}</small> {}</td></tr>\n",
                            html_text(step.thread), html_text(both_ends(step.text, text_limit)));
    }
    html += "</table></div>\n";
    const auto unrecorded = run.left_out.timeline;
    if (unrecorded > 0) html += fmt::format("<p>{} more were not recorded.</p>\n", unrecorded);
    return html;
}

}  // namespace faultrun::report
