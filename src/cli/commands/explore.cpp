#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "cli/commands.hpp"
#include "cli/known_findings.hpp"
#include "cli/scenarios.hpp"
#include "cli/search.hpp"
#include "story/comparison.hpp"
#include "sys/lookup.hpp"
#include "sys/text.hpp"

namespace faultrun::cli {

namespace {

// Searches each program, and reports what it finds.
class Explorer {
public:
    Explorer(const Arguments& arguments, const std::vector<Scenario>& programs)
        : arguments_(arguments), summary_{.parts = partitions_of(arguments, programs)} {}

    // Returns whether to go on to the next program.
    bool explore(const Scenario& program) {
        const auto announce = [this](const explore::FinishedRun& ran) {
            if (ran.names_its_cause()) return;
            search_.say(fmt::format("found {}: {}\n", outcome_name(*ran.judgement.outcome()),
                                    sys::printable(ran.scenario.name)));
        };
        const auto result = explore::sweep(search_.new_queue(), program, options_, announce);
        if (result.failed_baseline) {
            worst_ = std::max(worst_, search_.save_failed_baseline(result.failed_baseline));
            has_unexplored_ = true;
            return true;
        }
        if (!result.findings.empty()) search_.say("\n");
        std::string crashes;
        std::map<std::string, std::string> reports;
        for (const explore::Finding& finding : result.findings) {
            const report::Run& run = save(finding, result);
            reports[finding.id] = run.report;
            if (run.finding.names_cause) crashes += crash_line(run);
        }
        if (!crashes.empty()) search_.say("Crashes that name their cause:\n" + crashes + '\n');
        add_to_tally(program.name, result, reports);
        if (result.is_filtered_out) doubts_.push_back(story::nothing_matched_text(program.name));
        search_.say(sys::printable(program.name) + '\n' +
                    story::coverage_text(result, search_.is_interrupted()));
        return !search_.is_interrupted();
    }

    int finish() {
        tally_.runs = search_.runs();
        // Only a new failure makes the doubts needless.
        if (failures_ == 0) std::ranges::move(summary_.doubts(), std::back_inserter(doubts_));
        if (failures_ > 0) doubts_.clear();
        tally_.inconclusive = doubts_;
        for (const std::string& doubt : doubts_)
            search_.say("inconclusive: " + sys::printable(doubt) + '\n');
        const judge::Verdict verdict =
            exploration_verdict(worst_, summary_.has_unmade_trial(), !doubts_.empty());
        const bool is_whole = is_whole_search(verdict);
        tally_.known_not_found = known_.unmatched();
        search_.say(
            story::unmatched_known_text(tally_.known_not_found, is_whole, arguments_.update_known));
        const std::string totals = totals_text();
        search_.finish(std::move(summary_), totals);
        if (arguments_.update_known) known_.save(is_whole);
        return exit_status(verdict);
    }

private:
    const report::Run& save(const explore::Finding& finding, const explore::Exploration& result) {
        const auto is_listed = [this](const std::string& id) { return known_.match(id); };
        const bool was_known =
            is_listed(finding.id) || std::ranges::any_of(finding.other_ids, is_listed);
        report::FindingNotes notes{{.id = finding.id,
                                    .known = was_known || arguments_.update_known,
                                    .names_cause = finding.run->names_its_cause()},
                                   story::trigger_lines(result.trials, finding.id)};
        for (const story::TrialEntry& trial : result.trials) {
            if (trial.bug == finding.id)
                notes.finding.triggers.push_back(fmt::to_string(fmt::join(trial.faults, "; ")));
        }
        // Partitions may find failures of one name, and their reports may be put together.
        const explore::Partition& part = options_.partition;
        const report::Run& run = search_.save(
            finding.run, part.count > 1 ? fmt::format("-part{}", part.index) : "", notes);
        if (!was_known && arguments_.update_known)
            known_.add(finding.id, run.outcome + ": " + run.name);
        ++(run.finding.known ? known_failures_ : failures_);
        worst_ = std::max(worst_, run.finding.known ? judge::Verdict::pass : judge::Verdict::fail);
        return run;
    }

    static std::string crash_line(const report::Run& run) {
        const report::ExceptionEntry& raised = run.exceptions.back();
        return fmt::format(
            "  {}  {}{}\n", run.finding.id,
            sys::printable(story::named_crash_text(
                raised.type, raised.location,
                run.injections.empty() ? "" : run.injections.front().stack.test, run.report)),
            run.finding.known ? " (known)" : "");
    }

    // `reports` gives each bug's folder.
    void add_to_tally(const std::string& program, const explore::Exploration& result,
                      std::map<std::string, std::string>& reports) {
        tally_.points += result.trials.size();
        *tally_.places += result.places;
        for (const std::string& note : result.notes) {
            if (!sys::contains(tally_.notes, note)) tally_.notes.push_back(note);
        }
        for (const story::TrialEntry& trial : result.trials) {
            const std::string suspected(trial.suspected ? outcome_name(*trial.suspected) : "");
            tally_.grid->push_back({program, trial.place, trial.after, trial.fault,
                                    trial.occurrence, std::string(trial.name()), suspected,
                                    reports[trial.bug]});
            if (trial.ended_after) tally_.grid->back().ended_after = seconds(*trial.ended_after);
            if (trial.state == judge::TrialState::untested) ++tally_.untested;
        }
    }

    // Whether a known finding that did not show can be taken to be gone.
    bool is_whole_search(judge::Verdict verdict) const {
        const auto is_open = [](const report::Cell& it) {
            return !it.suspected.empty() || it.state() == judge::TrialState::error;
        };
        return tally_.untested == 0 && !search_.is_interrupted() && !has_unexplored_ &&
               verdict != judge::Verdict::error && options_.partition.count == 1 &&
               options_.only.empty() && options_.skip.empty() && arguments_.filters.empty() &&
               options_.allowed.empty() && std::ranges::none_of(*tally_.grid, is_open);
    }

    std::string totals_text() const {
        const std::string noun = known_failures_ > 0 ? "new failure" : "failure";
        std::string text = failures_ > 0     ? sys::counted(failures_, noun)
                           : doubts_.empty() ? "no " + noun
                                             : "no verdict";
        if (known_failures_ > 0) text += fmt::format(" and {} known", known_failures_);
        return fmt::format(
            "{} in {}; {}", text, sys::counted(tally_.runs, "run"),
            story::amount_tried(tally_.points - tally_.untested, tally_.points, *tally_.places));
    }

    const Arguments& arguments_;
    const explore::Options options_ = options_of(arguments_);
    KnownFindings known_{arguments_.known, arguments_.update_known};
    Search search_{arguments_};
    report::Summary summary_;
    report::Exploration& tally_ = summary_.explore.emplace(
        report::Exploration{.places = 0, .grid = std::vector<report::Cell>{}});
    report::Texts doubts_;
    judge::Verdict worst_ = judge::Verdict::pass;
    std::size_t failures_ = 0;
    std::size_t known_failures_ = 0;
    bool has_unexplored_ = false;
};

int explore_program(const Arguments& arguments) {
    if (arguments.update_known && arguments.known.empty())
        throw UsageError("--update-known needs --known FILE, the file to write");
    const std::vector<Scenario> programs = programs_to_search(arguments);
    Explorer explorer(arguments, programs);
    for (const Scenario& program : programs) {
        if (!explorer.explore(program)) break;
    }
    return explorer.finish();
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
  faultrun explore train.yaml --known known.txt
                                              fail only on findings that are not in that file
  faultrun explore train.yaml --partition 2/4 --out part-2
                                              do one machine's share of the search)",
    "0 no failure, 1 a failure, 2 bad usage, 3 inconclusive, 4 it cannot run."};

}  // namespace faultrun::cli
