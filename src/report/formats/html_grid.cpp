#include "report/formats/html.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "report/formats/digest.hpp"

namespace faultrun::report {

namespace {

using Cells = std::vector<const Cell*>;

constexpr std::size_t row_limit = 500;
constexpr std::array<std::string_view, 3> occurrences{"first", "middle", "last"};

// From the worst. The letters tell them apart without colour.
constexpr std::array<std::pair<std::string_view, std::string_view>, 15> marks{{
    {"hang", "H"},
    {"busy-loop", "B"},
    {"unrecoverable", "U"},
    {"broken-invariant", "I"},
    {"silent-loss", "L"},
    {"crash", "C"},
    {"orphans", "O"},
    {"unconfirmed", "?"},
    {"timeout", "T"},
    {"error", "E"},
    {"clean-failure", "f"},
    {"recovered", "r"},
    {"survived", "s"},
    {"not-reached", "-"},
    {"untested", "&nbsp;"},
}};

std::size_t mark_of(const Cell& cell) {
    const auto* mark =
        std::ranges::find_if(marks, [&](const auto& it) { return it.first == cell.outcome; });
    return std::min<std::size_t>(mark - marks.begin(), marks.size() - 1);
}

std::string dot(const Cell& cell) {
    const auto& [outcome, letter] = marks.at(mark_of(cell));
    const std::string attributes = fmt::format(R"(class="dot {0}" title="{1} call: {0}")", outcome,
                                               html_text(cell.occurrence));
    if (cell.report.empty()) return fmt::format("<b {}>{}</b>", attributes, letter);
    return fmt::format(R"(<a {} href="./{}/replay.yaml">{}</a>)", attributes,
                       html_text(folder_name(cell.report)), letter);
}

std::string row_html(const std::string& place, const Cells& cells,
                     const std::set<std::string>& faults) {
    std::string html = "<tr><th>" + html_text(place) + "</th>";
    for (const std::string& fault : faults) {
        html += "<td>";
        for (const std::string_view occurrence : occurrences) {
            for (const Cell* cell : cells) {
                if (cell->fault == fault && cell->occurrence == occurrence) html += dot(*cell);
            }
        }
        html += "</td>";
    }
    return html + "</tr>\n";
}

std::string table_html(const std::string& title, const Cells& cells) {
    std::set<std::string> faults;
    std::set<std::size_t> used;
    std::map<std::string, Cells> rows;
    for (const Cell* cell : cells) {
        faults.insert(cell->fault);
        used.insert(mark_of(*cell));
        rows[cell->place].push_back(cell);
    }
    std::multimap<std::size_t, const std::string*> by_worst;
    for (const auto& [place, row] : rows) {
        std::size_t worst = marks.size();
        for (const Cell* cell : row) worst = std::min(worst, mark_of(*cell));
        by_worst.emplace(worst, &place);
    }

    std::string html = fmt::format(
        R"(<section class="group map"><h2>{}</h2> <small>A square for the first, a middle and the )"
        R"(last call.</small><div class="scroll"><table class="grid"><thead><tr><th></th>)",
        html_text(title));
    for (const std::string& fault : faults) html += "<th>" + html_text(fault) + "</th>";
    html += "</tr></thead><tbody>\n";
    std::size_t shown = 0;
    for (const auto& [worst, place] : by_worst) {
        if (++shown <= row_limit) html += row_html(*place, rows.at(*place), faults);
    }
    html += R"(</tbody></table></div><div class="legend">)";
    for (const std::size_t mark : used) {
        html += fmt::format(R"(<span><b class="dot {0}">{1}</b> {0}</span> )", marks.at(mark).first,
                            marks.at(mark).second);
    }
    if (shown > row_limit) html += fmt::format("{} more places in summary.json", shown - row_limit);
    return html + "</div></section>\n";
}

}  // namespace

std::string grid_html(const Summary& summary) {
    // Second faults get a table for each first fault, or the columns would multiply.
    std::map<std::string, Cells> tables;
    for (const Cell& cell : summary.grid())
        tables[cell.program + (cell.after.empty() ? "" : ", after " + cell.after)].push_back(&cell);
    std::string html;
    for (const auto& [title, cells] : tables) html += table_html(title, cells);
    return html;
}

}  // namespace faultrun::report
