// The calls of a run in a row, with the power cuts between them.

#include <fmt/core.h>

#include "report/formats/digest.hpp"
#include "report/formats/html.hpp"
#include "sys/lookup.hpp"
#include "sys/text.hpp"

namespace faultrun::report {

namespace {

constexpr std::size_t cut_label_limit = 200;

std::string cut_mark(const CutEntry::Point& point) {
    if (point.tried == 0) return "";
    return fmt::format(R"(<span class="cut {}{}" title="a cut here: {} of {} fail">{}</span>)",
                       point.failed > 0 ? "fail" : "pass", point.reported ? " reported" : "",
                       point.failed, sys::counted(point.tried, "state"),
                       point.failed > 0 ? std::to_string(point.failed) : "");
}

std::string call_chip(const CutEntry::Point& point) {
    if (!point.call) return R"(<span class="call"><b>end</b></span>)";
    const CutEntry::Call& call = *point.call;
    const auto text = [](std::string_view it) { return html_text(both_ends(it, cut_label_limit)); };
    const model::Frame* frame = leading_frame(call.stack);
    return fmt::format(R"(<span class="call{}" title="{}"><b>{}</b> {}{}<small>{}</small></span>)",
                       point.lost ? " lost" : "", text(call.text), text(call.syscall),
                       text(sys::base_name(call.path)),
                       call.to.empty() ? "" : " &rarr; " + text(sys::base_name(call.to)),
                       frame != nullptr ? text(describe(*frame)) : "");
}

}  // namespace

std::string cuts_html(const Run& run) {
    if (!run.cut || run.cut->calls.empty()) return "";
    std::string html = "<div class=\"cuts\">";
    std::uint64_t last = 0;
    for (const CutEntry::Point& point : run.cut->calls) {
        if (point.number > last + 1)
            html += fmt::format("<small>{} more</small>", point.number - last - 1);
        html += cut_mark(point) + call_chip(point) + '\n';
        last = point.number;
    }
    return html +
           "</div>\n<p><small>Each bar is a cut before the next call returns. A red one has that "
           "many "
           "failing states, and the story is about the ringed one, which loses the calls that are "
           "struck out.</small></p>\n";
}

}  // namespace faultrun::report
