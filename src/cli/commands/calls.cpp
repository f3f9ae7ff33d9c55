#include <fmt/core.h>
#include <unistd.h>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/scenarios.hpp"
#include "run/batch/runner.hpp"
#include "story/call_table.hpp"
#include "sys/text.hpp"

namespace faultrun::cli {

namespace {

int list_calls(const Arguments& arguments) {
    const std::vector<Scenario> scenarios = load_scenarios(arguments);
    const sys::Interrupts interrupts(sys::Interrupts::terminal);
    Console console(arguments.json ? STDERR_FILENO : STDOUT_FILENO);
    run::Runner runner({.jobs = arguments.jobs});
    std::vector<report::CallListing> runs;
    int status = 0;
    for (const Scenario& scenario : scenarios) {
        runner.add_census(scenario, [&](const model::Observation& seen) {
            const auto findings = judge::findings_of(scenario, seen, nullptr);
            if (findings.empty()) {
                status = exit_status(judge::Verdict::error);
                return Console(STDERR_FILENO)
                    .say(sys::printable_lines(scenario.name + ": " + seen.error) + '\n');
            }
            const std::string_view outcome = outcome_name(findings.front());
            runs.push_back({scenario.name, std::string(outcome), report::call_rows(seen.calls)});
            if (!arguments.json) console.say(story::calls_table(seen.calls));
            for (const std::string& note : seen.notes)
                console.say("note: " + sys::printable_lines(note) + '\n');
            console.say(
                fmt::format("{}, without faults: {}\n", sys::printable(scenario.name), outcome));
        });
    }
    runner.drain(interrupts);
    if (arguments.json) Console(STDOUT_FILENO).print(report::json_text(runs));
    return status;
}

}  // namespace

constexpr Command
    calls_command{"calls",
                  Operands::scenarios,
                  list_calls,
                  "Runs a scenario without faults, and lists the calls that selectors could match.",
                  R"(
  faultrun calls train.yaml                   a row for each thread, call and target
  faultrun calls train.yaml --json            the same for a script)",
                  "0 listed, 2 bad usage or scenario, 4 the run could not be made."};

}  // namespace faultrun::cli
