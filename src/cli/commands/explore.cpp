#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>

#include "cli/commands.hpp"
#include "cli/scenarios.hpp"
#include "cli/search.hpp"
#include "sys/text.hpp"

namespace faultrun::cli {

namespace {

using explore::Cell;
using judge::TrialState;

constexpr std::size_t examples_shown = 5;

std::string line(std::string_view label, const std::string& text) {
    return fmt::format("  {:<9} {}\n", label, sys::printable(text));
}

std::string examples(const std::vector<Cell>& cells, TrialState state) {
    std::vector<std::string> all;
    for (const Cell& cell : cells) {
        if (judge::trial_state(cell.outcome) != state) continue;
        const std::string text = cell.text.empty() ? cell.fault + " at " + cell.place : cell.text;
        if (std::ranges::count(all, text) == 0) all.push_back(text);
        if (all.size() > examples_shown) break;
    }
    if (all.size() > examples_shown) all.back() = "and more, in summary.json";
    std::string text;
    for (const std::string& example : all) text += line("", "  " + example);
    return text;
}

// `reports` gives each signature's folder.
void add_to_tally(report::Exploration& tally, const std::string& program,
                  const explore::Exploration& exploration,
                  std::map<std::string, std::string>& reports) {
    tally.points += exploration.cells.size();
    *tally.places += exploration.places;
    for (const std::string& note : exploration.notes) {
        if (std::ranges::count(tally.notes, note) == 0) tally.notes.push_back(note);
    }
    for (const Cell& cell : exploration.cells) {
        tally.grid->push_back({program, cell.place, cell.after, cell.fault, cell.occurrence,
                               cell.outcome, cell.suspected, reports[cell.signature]});
        if (tally.grid->back().state() == TrialState::untested) ++tally.untested;
    }
}

// `cut_short` names what ended the search, if anything did.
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
            examples(cells, TrialState::unconfirmed);
    }
    if (slow > 0)
        text += line("slow", fmt::format("{} ran out of time, and may only need more", slow));
    if (unreached > 0)
        text +=
            line("missed", fmt::format("{} never fired: the call did not come again", unreached));
    if (untested > 0) {
        text += line("not tried",
                     fmt::format("{}, since {}; the next would be:", untested, cut_short)) +
                examples(cells, TrialState::untested);
    }
    if (exploration.left_alone > 0) {
        text += line("not tried", sys::counted(exploration.left_alone, "place") +
                                      " of the runtime's own (--everything adds such places)");
    }
    for (const std::string& note : exploration.notes) text += line("note", note);
    return text;
}

int explore_program(const Arguments& arguments) {
    const explore::Options options = options_of(arguments);
    const std::vector<Scenario> programs = programs_to_search(arguments);
    Search search(arguments);
    report::Summary summary{.parts = partitions_of(arguments, programs)};
    auto& tally = summary.explore.emplace(
        report::Exploration{.places = 0, .grid = std::vector<report::Cell>{}});
    std::size_t failures = 0;
    judge::Verdict worst = judge::Verdict::pass;
    for (const Scenario& program : programs) {
        const auto announce = [&](const explore::FinishedRun& ran) {
            search.say(fmt::format("found {}: {}\n", outcome_name(*ran.judgement.outcome()),
                                   sys::printable(ran.scenario.name)));
        };
        const auto exploration = explore::sweep(search.new_queue(), program, options, announce);
        if (exploration.failed_baseline) {
            worst = std::max(worst, search.save_unhealthy(exploration.failed_baseline));
            continue;
        }
        if (!exploration.findings.empty()) search.say("\n");
        // Partitions may find failures of one name, and their reports may be put together.
        const std::string suffix =
            options.partition.count > 1 ? fmt::format("-part{}", options.partition.index) : "";
        std::map<std::string, std::string> reports;
        for (const explore::RunPtr& finding : exploration.findings)
            reports[finding->judgement.signature] = search.save(finding, suffix);
        failures += reports.size();
        if (!reports.empty()) worst = std::max(worst, judge::Verdict::fail);
        add_to_tally(tally, program.name, exploration, reports);
        search.say(sys::printable(program.name) + '\n' +
                   coverage_text(exploration, search.is_interrupted() ? "it was interrupted"
                                                                      : "the budget ran out"));
        if (search.is_interrupted()) break;
    }
    tally.runs = search.runs();
    const report::Texts doubts = tally.inconclusive.emplace(summary.doubts());
    for (const std::string& doubt : doubts)
        search.say("inconclusive: " + sys::printable(doubt) + '\n');
    worst = exploration_verdict(worst, summary.has_unmade_trial(), !doubts.empty());
    search.finish(std::move(summary), fmt::format("{} in {}",
                                                  failures > 0 ? sys::counted(failures, "failure")
                                                  : doubts.empty() ? "no failure"
                                                                   : "no verdict",
                                                  sys::counted(search.runs(), "run")));
    return exit_status(worst);
}

}  // namespace

constexpr Command explore_command{
    "explore",
    Operands::program,
    explore_program,
    "Tries what can really happen at each place in a program, and reports each distinct failure.",
    R"(
  faultrun explore train.yaml --budget 5m     search a scenario's program for five minutes
  faultrun explore --file in.txt -- lz4 in.txt
                                              search a bare command, in a folder with in.txt
  faultrun explore train.yaml --partition 2/4 --out part-2
                                              do one machine's share of the search)",
    "0 no failure, 1 a failure, 2 bad usage, 3 inconclusive, 4 it cannot run."};

}  // namespace faultrun::cli
