#include <fmt/core.h>
#include <unistd.h>

#include "cli/commands.hpp"
#include "cli/scenarios.hpp"
#include "cli/search.hpp"
#include "explore/reproduce/errno_causes.hpp"
#include "explore/reproduce/reproduce.hpp"
#include "report/formats/terminal.hpp"
#include "sys/text.hpp"

namespace faultrun::cli {

namespace {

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
        const report::Summary summary{
            .explore = report::Exploration{},
            .reproduce = report::Summary::Reproduce{
                .scenario = explanation.scenario,
                .result = explanation.text.empty() ? "not-reproduced" : "explained"}};
        Console(STDOUT_FILENO).print(json_text(summary));
    }
    return explanation.text.empty() ? exit_status(judge::Verdict::fail) : 0;
}

int reproduce_error(const Arguments& arguments) {
    const explore::Options options = options_of(arguments);
    const explore::Clues clues = clues_in(arguments.log);
    if (clues.empty() || (arguments.paths.empty() && arguments.program.empty()))
        return explain_log(arguments, clues);

    const std::vector<Scenario> programs = programs_to_search(arguments);
    Search search(arguments);
    explore::Reproduction result;
    std::size_t points = 0;
    std::size_t untested = 0;
    int status = exit_status(judge::Verdict::fail);
    for (const Scenario& program : programs) {
        const explore::Reproduction next =
            explore::reproduce(search.new_queue(), clues, program, options);
        points += next.points;
        untested += next.untested;
        if (next.failed_baseline)
            status =
                std::max(status, exit_status(search.save_failed_baseline(next.failed_baseline)));
        if (next.is_exact() || !result.found) result = next;
        if (result.is_exact() || search.is_interrupted()) break;
    }
    const bool is_exact = result.is_exact();
    const bool needs_fault = is_exact && !result.found->scenario.faults.empty();
    if (result.found) {
        const std::string folder = search.save(result.found, is_exact ? "" : "-nearest").report;
        search.say(story::reproduction_text(*result.found, !clues.frames.empty(), result.mismatch));
        search.say("The scenario is " + sys::printable(folder) + "/replay.yaml\n");
    }
    if (!is_exact) {
        search.say(fmt::format("Of the {} that could give the log's error, {} were tried.\n{}",
                               sys::counted(points, "fault"), points - untested,
                               explore::explain(clues).text));
    }
    const std::string word = !is_exact     ? "not-reproduced"
                             : needs_fault ? "reproduced"
                                           : "no-fault-needed";
    search.finish(
        {.explore = report::Exploration{points, search.runs(), untested},
         .reproduce = report::Summary::Reproduce{is_exact, is_exact, needs_fault, {}, word}},
        fmt::format("{} in {}", sys::replaced(word, "-", " "), sys::counted(search.runs(), "run")));
    return is_exact ? 0 : status;
}

}  // namespace

constexpr Command reproduce_command{"reproduce",
                                    Operands::log,
                                    reproduce_error,
                                    "Gets from a pasted error to a scenario that brings it back.",
                                    R"(
  faultrun reproduce error.log                explain the error, and draft a scenario
  faultrun reproduce error.log train.yaml     find the fault that gives this error
  faultrun reproduce - --file in.txt -- ./app the same, with the log on stdin and a bare command)",
                                    "0 answered, 1 not reproduced, 2 bad usage, 3 it does not "
                                    "survive without faults, 4 it cannot run."};

}  // namespace faultrun::cli
