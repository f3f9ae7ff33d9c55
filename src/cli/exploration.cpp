#include "cli/exploration.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "sys/text.hpp"

namespace faultrun::cli {

namespace {

using explore::Cell;
using report::Json;

constexpr std::size_t examples_shown = 5;

std::string line(std::string_view label, const std::string& text) {
    return fmt::format("  {:<9} {}\n", label, sys::printable(text));
}

std::string examples(const std::vector<Cell>& cells, const std::string& outcome) {
    std::vector<std::string> all;
    for (const Cell& cell : cells) {
        if (cell.outcome != outcome) continue;
        const std::string text = cell.text.empty() ? cell.fault + " at " + cell.place : cell.text;
        if (std::ranges::count(all, text) == 0) all.push_back(text);
        if (all.size() > examples_shown) break;
    }
    if (all.size() > examples_shown) all.back() = "and more, in summary.json";
    std::string text;
    for (const std::string& example : all) text += line("", "  " + example);
    return text;
}

}  // namespace

Json empty_tally() {
    return {{"points", 0}, {"runs", 0}, {"untested", 0}, {"places", 0}, {"grid", Json::array()}};
}

void add_to_tally(Json& tally, const std::string& program, const explore::Exploration& exploration,
                  const std::map<std::string, std::string>& reports) {
    const auto add = [&](const char* key, std::size_t count) {
        tally[key] = tally[key].get<std::size_t>() + count;
    };
    add("points", exploration.cells.size());
    add("untested", std::ranges::count(exploration.cells, "untested", &Cell::outcome));
    add("places", exploration.places);
    for (const std::string& note : exploration.notes) {
        Json& notes = tally["notes"];
        if (std::ranges::find(notes, Json(note)) == notes.end()) notes.push_back(note);
    }
    for (const Cell& cell : exploration.cells) {
        const auto report = reports.find(cell.signature);
        tally["grid"].push_back(
            {{"program", program},
             {"place", cell.place},
             {"after", cell.after.empty() ? Json() : Json(cell.after)},
             {"fault", cell.fault},
             {"occurrence", cell.occurrence},
             {"outcome", cell.outcome},
             {"suspected", cell.suspected.empty() ? Json() : Json(cell.suspected)},
             {"report", report == reports.end() ? Json() : Json(report->second)}});
    }
}

std::string coverage_text(const explore::Exploration& exploration, const std::string& cut_short) {
    const std::vector<Cell>& cells = exploration.cells;
    std::map<std::string, std::size_t> counts;
    for (const Cell& cell : cells) ++counts[cell.outcome];
    const auto take = [&](const char* outcome) {
        const auto entry = counts.extract(outcome);
        return entry ? entry.mapped() : 0;
    };
    const std::size_t untested = take("untested");
    const std::size_t unconfirmed = take("unconfirmed");
    const std::size_t unreached = take("not-reached");
    const std::size_t slow = take("timeout");

    std::vector<std::string> parts;
    parts.reserve(counts.size());
    for (const auto& [outcome, count] : counts)
        parts.push_back(fmt::format("{} {}", count, outcome));
    std::string text =
        line("tried", fmt::format("{} of {} at {}{}{}", cells.size() - untested,
                                  sys::counted(cells.size(), "fault"),
                                  sys::counted(exploration.places, "place"),
                                  parts.empty() ? "" : ": ", fmt::join(parts, ", ")));
    if (unconfirmed > 0) {
        text +=
            line("unsure", fmt::format("{} failed, but no second run confirmed it:", unconfirmed)) +
            examples(cells, "unconfirmed");
    }
    if (slow > 0)
        text += line("slow", fmt::format("{} ran out of time, and may only need more", slow));
    if (unreached > 0)
        text +=
            line("missed", fmt::format("{} never fired: the call did not come again", unreached));
    if (untested > 0) {
        text += line("not tried",
                     fmt::format("{}, since {}; the next would be:", untested, cut_short)) +
                examples(cells, "untested");
    }
    if (exploration.left_alone > 0) {
        text += line("not tried", sys::counted(exploration.left_alone, "place") +
                                      " of the runtime's own (--everything adds such places)");
    }
    for (const std::string& note : exploration.notes) text += line("note", note);
    return text;
}

}  // namespace faultrun::cli
