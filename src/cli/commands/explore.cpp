#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cli/commands.hpp"
#include "cli/scenarios.hpp"
#include "cli/search.hpp"
#include "sys/lookup.hpp"
#include "sys/text.hpp"

namespace faultrun::cli {

namespace {

// `reports` gives each signature's folder.
void add_to_tally(report::Exploration& tally, const std::string& program,
                  const explore::Exploration& exploration,
                  std::map<std::string, std::string>& reports) {
    tally.points += exploration.trials.size();
    *tally.places += exploration.places;
    for (const std::string& note : exploration.notes) {
        if (!sys::contains(tally.notes, note)) tally.notes.push_back(note);
    }
    for (const story::TrialEntry& trial : exploration.trials) {
        const std::string suspected(trial.suspected ? outcome_name(*trial.suspected) : "");
        tally.grid->push_back({program, trial.place, trial.after, trial.fault, trial.occurrence,
                               std::string(trial.name()), suspected, reports[trial.signature]});
        if (trial.state == judge::TrialState::untested) ++tally.untested;
    }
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
            worst = std::max(worst, search.save_failed_baseline(exploration.failed_baseline));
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
                   story::coverage_text(exploration, search.is_interrupted()));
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
