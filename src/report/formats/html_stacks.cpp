// The page's stacks: the user's line with its source, then every frame, the libraries' dimmed.

#include <fmt/core.h>

#include <algorithm>

#include "model/short_names.hpp"
#include "report/formats/digest.hpp"
#include "report/formats/html.hpp"
#include "report/run_stacks.hpp"
#include "sys/lookup.hpp"

namespace faultrun::report {

namespace {

constexpr std::size_t stack_text_limit = 1000;
constexpr std::size_t stack_rows = 40;
// Of a long run of libraries' frames, this many are shown at each end.
constexpr std::ptrdiff_t library_ends = 4;

std::string stack_text(std::string_view text) {
    return html_text(both_ends(text, stack_text_limit));
}

std::string remark_row(const std::string& text) {
    return fmt::format("<li class=\"library\">{}</li>\n", stack_text(text));
}

std::string frame_row(const model::Frame& frame, bool leads, const std::string& run_directory) {
    std::string file = frame.file;
    if (!run_directory.empty() && file.starts_with(run_directory + '/'))
        file.erase(0, run_directory.size() + 1);
    std::string place(sys::base_name(file));
    if (frame.line > 0) place += fmt::format(":{}", frame.line);
    if (file.empty() && !frame.module.empty())
        place = fmt::format("{}+{:#x}", frame.module, frame.offset);
    const std::string name = model::short_name(frame.function);
    return fmt::format("<li{}><b{}>{}</b> <span title=\"{}\">{}</span></li>\n",
                       leads               ? " class=\"leading\""
                       : is_library(frame) ? " class=\"library\""
                                           : "",
                       name == frame.function ? "" : " title=\"" + stack_text(frame.function) + '"',
                       stack_text(name), stack_text(file), stack_text(place));
}

std::string frames_html(const model::Stack& stack, const std::string& run_directory) {
    const model::Frame* leading = leading_frame(stack);
    const auto is_shown_always = [&](const model::Frame& it) {
        return &it == leading || !is_library(it);
    };
    const bool has_own = own_frame(stack) != nullptr;
    Texts rows;
    auto run_start = stack.frames.begin();
    for (auto frame = run_start; frame != stack.frames.end(); ++frame) {
        if (is_shown_always(*frame)) run_start = frame + 1;
        if (has_own && frame - run_start == library_ends) {
            const auto folded =
                std::find_if(frame, stack.frames.end(), is_shown_always) - frame - library_ends;
            if (folded > 1) {
                rows.push_back(remark_row(fmt::format("{} more in libraries", folded)));
                frame += folded;
            }
        }
        rows.push_back(frame_row(*frame, &*frame == leading, run_directory));
    }
    if (rows.size() > stack_rows) {
        const std::string remark = remark_row(fmt::format("{} more", rows.size() - stack_rows));
        rows.insert(rows.erase(rows.begin() + stack_rows / 2, rows.end() - stack_rows / 2), remark);
    }
    if (!stack.note.empty()) rows.push_back(remark_row(stack.note));
    std::string html = "<ol class=\"stack\">";
    for (const std::string& row : rows) html += row;
    return html + "</ol>";
}

std::string source_html(const SourceExcerpt* excerpt) {
    constexpr std::size_t most_lines = 20;
    if (excerpt == nullptr) return "";
    std::string html = "<pre class=\"source\">";
    for (std::size_t i = 0; i < std::min(excerpt->lines.size(), most_lines); ++i) {
        const auto number = excerpt->first_line + static_cast<std::int64_t>(i);
        html += fmt::format("<{0}><i>{1:>5}</i>  {2}</{0}>\n",
                            number == excerpt->line ? "mark" : "span", number,
                            stack_text(excerpt->lines[i]));
    }
    return html + "</pre>";
}

}  // namespace

std::string stacks_html(const Run& run) {
    const auto [shown, left_out] = stacks_of(run);
    std::string html;
    for (const auto& [title, stack] : shown) {
        const model::Frame& leading = *leading_frame(*stack);
        html += fmt::format(
            "<details{}><summary>{}{}</summary>{}{}</details>\n", html.empty() ? " open" : "",
            stack_text(title),
            is_library(leading) ? "" : " <code>" + stack_text(describe(leading)) + "</code>",
            source_html(excerpt_at(run.sources, leading)), frames_html(*stack, run.ran_in));
    }
    if (left_out > 0) html += fmt::format("<p>{} more in report.json.</p>\n", left_out);
    return html;
}

}  // namespace faultrun::report
