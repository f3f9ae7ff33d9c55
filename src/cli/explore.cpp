// The commands that search: explore, shrink and reproduce.

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <list>

#include "cli/batch.hpp"
#include "cli/commands.hpp"
#include "cli/exploration.hpp"
#include "cli/replay.hpp"
#include "cli/scenarios.hpp"
#include "cli/share.hpp"
#include "explore/reproduce/errno_causes.hpp"
#include "explore/reproduce/reproduce.hpp"
#include "explore/shrink.hpp"
#include "report/explore_doubts.hpp"
#include "report/formats/digest.hpp"
#include "report/formats/terminal.hpp"
#include "run/steps/command.hpp"
#include "scenario/load.hpp"
#include "sys/text.hpp"

namespace faultrun::cli {

namespace {

using explore::Ran;
using explore::RanPtr;
using judge::Verdict;
using report::Json;

Outcome allowed_outcome(const std::string& name) {
    for (const Outcome outcome : {Outcome::hang, Outcome::busy_loop, Outcome::broken_invariant,
                                  Outcome::silent_loss, Outcome::crash, Outcome::orphans,
                                  Outcome::timeout, Outcome::clean_failure, Outcome::survived}) {
        if (outcome_name(outcome) == sys::lower(name)) return outcome;
    }
    throw UsageError(
        "--allow takes hang, busy-loop, broken-invariant, silent-loss, crash or orphans, not '" +
        name + "'");
}

explore::Options options_of(const Arguments& arguments) {
    explore::Options options;
    if (!arguments.budget.empty())
        options.budget = scenario::parse_duration_option("--budget", arguments.budget);
    options.depth = arguments.depth.value_or(1);
    options.seed = arguments.seed;
    options.partition = arguments.partition;
    options.everything = arguments.everything;
    for (const std::string& name : arguments.allowed)
        options.allowed.push_back(allowed_outcome(name));
    return options;
}

// The labs of one command, and the reports of the runs that it picks from them.
class Search {
public:
    explicit Search(const Arguments& arguments) : arguments_(arguments), batch_(arguments) {}

    explore::TrialQueue& new_lab() {
        const auto show = [this](const explore::Progress& now) {
            const auto left =
                std::chrono::ceil<std::chrono::seconds>(now.left.value_or(Duration{}));
            if (batch_.has_failed()) labs_.back().stop();
            batch_.console().progress(
                fmt::format("{} done, {} waiting{}", sys::counted(now.runs, "run"), now.waiting,
                            now.left ? fmt::format(", about {}s left", left.count()) : ""));
        };
        return labs_.emplace_back(run::Options{arguments_.jobs, arguments_.seed},
                                  batch_.interrupts(), show);
    }

    bool is_interrupted() const {
        return !labs_.empty() &&
               (labs_.back().interruption() || (batch_.has_failed() && labs_.back().is_closed()));
    }
    std::size_t runs() const {
        std::size_t count = 0;
        for (const explore::TrialQueue& lab : labs_) count += lab.runs();
        return count;
    }
    void say(const std::string& text) { batch_.say(text); }

    /// Returns the report's folder.
    std::string save(const RanPtr& ran, const std::string& suffix = "") {
        saved_.push_back(ran);
        const run::Result result{ran->scenario, ran->seen,
                                 ran->baseline ? &ran->baseline->seen : nullptr, ran->judgement,
                                 ran->folder};
        return batch_.add_finished(result, suffix).at("report");
    }

    /// Returns the exit status that it calls for.
    int save_unhealthy(const RanPtr& ran) {
        save(ran);
        if (!ran->seen.error.empty()) return exit_status(Verdict::error);
        const std::string errors(sys::trim(ran->errors()));
        say(fmt::format("{} does not survive without faults ({}), so no fault was tried.\n",
                        sys::printable(ran->scenario.name),
                        ran->seen.exit ? ran->seen.exit->describe() : "it did not end"));
        if (!errors.empty())
            say("Its last line on stderr: " +
                sys::printable(errors.substr(errors.rfind('\n') + 1)) + '\n');
        say(arguments_.program.empty()
                ? "If that status means success, list it under `success`.\n"
                : "It runs in an empty folder: name what it needs with --file.\n");
        return exit_status(Verdict::inconclusive);
    }

    void finish(const Json& extra, const std::string& totals) {
        if (is_interrupted()) batch_.cut_short(labs_.back().interruption());
        batch_.finish(extra, totals);
    }

private:
    const Arguments& arguments_;
    Batch batch_;
    std::list<explore::TrialQueue> labs_;
    std::vector<RanPtr> saved_;
};

std::string faults_text(const Scenario& scenario) {
    std::string text;
    for (const model::Fault& fault : scenario.faults)
        text += "  " + sys::printable(fault.text) + '\n';
    return text;
}

explore::Clues clues_in(const std::string& file) {
    constexpr std::size_t most_mebibytes = 64;
    constexpr std::size_t most = most_mebibytes << 20;
    std::string log;
    const auto take = [&](std::string_view piece) {
        if (log.size() + piece.size() > most) {
            throw UsageError(fmt::format(
                "{} is larger than {} MiB, the limit for a log: give the part around the failure, "
                "as with `tail -c 1M`",
                file == "-" ? "stdin" : file, most_mebibytes));
        }
        // Doubling all the way would take three times the limit.
        if (log.size() > most / 8) log.reserve(most);
        log += piece;
    };
    if (!sys::read_pieces(file == "-" ? "/dev/stdin" : file, take)) {
        throw UsageError(fmt::format("cannot read the log {}: {}", file,
                                     std::generic_category().message(errno)));
    }
    return explore::read_log(log);
}

int explain_log(const Arguments& arguments, const explore::Clues& clues) {
    const explore::Explanation explanation = explore::explain(clues);
    Console console(arguments.json ? STDERR_FILENO : STDOUT_FILENO);
    if (clues.empty()) {
        console.print(
            "The log has nothing to go on: no error's name, number or text, no exception and no "
            "signal.\nInclude the lines where the program failed.\n");
    } else if (explanation.text.empty()) {
        console.print(
            "The log names no system error or signal, so by itself it has nothing to go on.\nGive "
            "the program too, and faultrun looks for a fault that leaves the same message.\n");
    } else {
        console.print(report::inert(explanation.text) + "\nA scenario to start from:\n\n" +
                      explanation.scenario);
    }
    if (arguments.json) {
        Json summary{{"format", report::format_version}, {"runs", Json::array()}};
        summary["explore"] = {{"points", 0}, {"runs", 0}, {"untested", 0}};
        summary["reproduce"] = {{"found", false}, {"scenario", explanation.scenario}};
        Console(STDOUT_FILENO).print(report::summary_text(summary));
    }
    return explanation.text.empty() ? exit_status(Verdict::fail) : 0;
}

std::string harmless_text(const Ran& ran) {
    const std::string text = "The log's message appears with no fault at all";
    if (!ran.is(Outcome::survived)) {
        return fmt::format("{}, and the results are not whole: the outcome is {}.\n", text,
                           outcome_name(*ran.judgement.outcome()));
    }
    return text + (ran.seen.check ? ", and the results are whole: the check passes.\n"
                                  : ". The program claims success; add a `check` to learn whether "
                                    "the results are whole.\n");
}

}  // namespace

int explore_program(const Arguments& arguments) {
    const explore::Options options = options_of(arguments);
    const std::vector<Scenario> programs = programs_to_search(arguments);
    Search search(arguments);
    Json tally = empty_tally();
    std::size_t failures = 0;
    int trouble = 0;
    bool some_unmade = false;
    for (const Scenario& program : programs) {
        const auto announce = [&](const Ran& ran) {
            search.say(fmt::format("found {}: {}\n", outcome_name(*ran.judgement.outcome()),
                                   sys::printable(ran.scenario.name)));
        };
        const auto exploration = explore::sweep(search.new_lab(), program, options, announce);
        if (exploration.unhealthy) {
            trouble = std::max(trouble, search.save_unhealthy(exploration.unhealthy));
            continue;
        }
        if (!exploration.findings.empty()) search.say("\n");
        // Partitions may find failures of one name, and their reports may be put together.
        const std::string suffix =
            options.partition.count > 1 ? fmt::format("-part{}", options.partition.index) : "";
        std::map<std::string, std::string> reports;
        for (const RanPtr& finding : exploration.findings)
            reports[finding->judgement.signature] = search.save(finding, suffix);
        failures += reports.size();
        some_unmade = some_unmade ||
                      std::ranges::count(exploration.cells, "error", &explore::Cell::outcome) > 0;
        add_to_tally(tally, program.name, exploration, reports);
        search.say(sys::printable(program.name) + '\n' +
                   coverage_text(exploration, search.is_interrupted() ? "it was interrupted"
                                                                      : "the budget ran out"));
        if (search.is_interrupted()) break;
    }
    tally["runs"] = search.runs();
    const std::vector<std::string> doubts = report::explore_doubts({{"explore", tally}});
    tally["inconclusive"] = doubts;
    for (const std::string& doubt : doubts)
        search.say("inconclusive: " + sys::printable(doubt) + '\n');
    if (!doubts.empty()) trouble = std::max(trouble, exit_status(Verdict::inconclusive));
    search.finish({{"parts", parts_json(arguments, programs)}, {"explore", tally}},
                  fmt::format("{} in {}",
                              failures > 0     ? sys::counted(failures, "failure")
                              : doubts.empty() ? "no failure"
                                               : "no verdict",
                              sys::counted(search.runs(), "run")));
    if (failures == 0 && some_unmade) return exit_status(Verdict::error);
    return failures > 0 && trouble != exit_status(Verdict::error) ? exit_status(Verdict::fail)
                                                                  : trouble;
}

int shrink(const Arguments& arguments) {
    const std::filesystem::path folder = report_folder(arguments);
    const Json recorded = recorded_run(folder);
    const Scenario scenario =
        scenario::load_file(folder / "replay.yaml", run::inherited_environment()).at(0);
    if (scenario.faults.empty() ||
        (recorded.at("verdict") != "fail" && recorded.value("outcome", "") == "survived")) {
        throw UsageError(fmt::format("the run in {} has no {}, so there is nothing to shrink",
                                     folder.native(),
                                     scenario.faults.empty() ? "faults" : "failure"));
    }
    const Duration budget = arguments.budget.empty() ? forever : options_of(arguments).budget;
    Search search(arguments);
    explore::TrialQueue& lab = search.new_lab();
    lab.set_deadline(Clock::now() + budget);
    const explore::Shrunk shrunk = explore::shrink(lab, scenario, recorded.at("signature"));
    if (!shrunk.smallest) {
        if (shrunk.original) search.save(shrunk.original, "-replay");
        search.finish(Json::object(), search.is_interrupted()
                                          ? "nothing was shrunk"
                                          : "the failure did not come back, so nothing was shrunk");
        const bool unmade = shrunk.original && !shrunk.original->seen.error.empty();
        return exit_status(unmade ? Verdict::error : Verdict::fail);
    }
    search.save(shrunk.smallest, "-shrunk");
    const Scenario& smallest = shrunk.smallest->scenario;
    search.say(fmt::format("{} the failure:\n{}",
                           smallest.faults.size() == 1 ? "This keeps" : "These keep",
                           faults_text(smallest)));
    search.finish(
        {{"shrink",
          {{"from", scenario.faults.size()},
           {"to", smallest.faults.size()},
           {"runs", lab.runs()}}}},
        fmt::format("from {} to {} in {}{}", sys::counted(scenario.faults.size(), "fault"),
                    smallest.faults.size(), sys::counted(lab.runs(), "run"),
                    lab.is_closed() ? ", cut short" : ""));
    return 0;
}

int reproduce(const Arguments& arguments) {
    const explore::Options options = options_of(arguments);
    const explore::Clues clues = clues_in(arguments.log);
    if (clues.empty() || (arguments.paths.empty() && arguments.program.empty()))
        return explain_log(arguments, clues);

    const std::vector<Scenario> programs = programs_to_search(arguments);
    Search search(arguments);
    explore::Reproduction result;
    std::size_t points = 0;
    std::size_t untested = 0;
    int status = exit_status(Verdict::fail);
    for (const Scenario& program : programs) {
        result = explore::reproduce(search.new_lab(), clues, program, options);
        points += result.points;
        untested += result.untested;
        if (result.unhealthy) status = std::max(status, search.save_unhealthy(result.unhealthy));
        if (result.found || search.is_interrupted()) break;
    }
    const bool needs_fault = result.found && !result.found->scenario.faults.empty();
    if (result.found) {
        const std::string folder = search.save(result.found);
        search.say(!needs_fault ? harmless_text(*result.found)
                                : fmt::format("This gives the log's error, {}:\n{}",
                                              clues.frames.empty()
                                                  ? "though the log has no frames to tell its place"
                                              : result.exact ? "from the same place"
                                                             : "though not all of its place agrees",
                                              faults_text(result.found->scenario)));
        search.say("The scenario is " + sys::printable(folder) + "/replay.yaml\n");
    } else {
        search.say(
            fmt::format("No fault gave the log's error: {} of the {} that could were tried.\n{}",
                        points - untested, points, explore::explain(clues).text));
    }
    search.finish(
        {{"explore", {{"points", points}, {"runs", search.runs()}, {"untested", untested}}},
         {"reproduce",
          {{"found", result.found != nullptr},
           {"exact", result.exact},
           {"needs_fault", needs_fault}}}},
        fmt::format("{} in {}", result.found ? "reproduced" : "not reproduced",
                    sys::counted(search.runs(), "run")));
    return result.found ? 0 : status;
}

}  // namespace faultrun::cli
