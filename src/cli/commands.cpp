#include "cli/commands.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <map>

#include "cli/batch.hpp"
#include "cli/scenarios.hpp"
#include "cli/share.hpp"
#include "report/formats/digest.hpp"
#include "story/call_table.hpp"
#include "sys/text.hpp"

namespace faultrun::cli {

namespace {

using report::Json;

int run_all(const Arguments& arguments, const std::vector<Scenario>& scenarios,
            const Json& extra = Json::object()) {
    Batch batch(arguments);
    for (const Scenario& scenario : scenarios) batch.add(scenario);
    batch.run();
    return exit_status(batch.finish(extra));
}

}  // namespace

int run_scenarios(const Arguments& arguments) {
    const std::vector<Scenario> scenarios = load_scenarios(arguments);
    return run_all(arguments, scenarios, {{"parts", parts_json(arguments, scenarios)}});
}

int inject(const Arguments& arguments) {
    return run_all(arguments, {scenario_for_command(arguments)});
}

int validate(const Arguments& arguments) {
    std::map<std::string, std::size_t> runs;
    for (const Scenario& scenario : load_scenarios(arguments)) ++runs[scenario.file];
    Console console(STDOUT_FILENO);
    for (const auto& [file, count] : runs) {
        console.say(
            fmt::format("{}: valid, {}\n", sys::printable(file), sys::counted(count, "run")));
    }
    return 0;
}

int list_calls(const Arguments& arguments) {
    const std::vector<Scenario> scenarios = load_scenarios(arguments);
    const sys::Interrupts interrupts(sys::Interrupts::terminal);
    Console console(arguments.json ? STDERR_FILENO : STDOUT_FILENO);
    run::Runner runner({.jobs = arguments.jobs});
    Json runs = Json::array();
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
            runs.push_back({{"name", scenario.name},
                            {"outcome", outcome},
                            {"calls", report::calls_json(seen.calls)}});
            if (!arguments.json) console.say(story::calls_table(seen.calls));
            for (const std::string& note : seen.notes)
                console.say("note: " + sys::printable_lines(note) + '\n');
            console.say(
                fmt::format("{}, without faults: {}\n", sys::printable(scenario.name), outcome));
        });
    }
    runner.drain(interrupts);
    if (arguments.json)
        Console(STDOUT_FILENO)
            .print(report::summary_text({{"format", report::format_version}, {"runs", runs}}));
    return status;
}

}  // namespace faultrun::cli
