#include <fmt/core.h>

#include "cli/batch.hpp"
#include "cli/commands.hpp"
#include "scenario/load.hpp"

namespace faultrun::cli {

namespace {

int inject(const Arguments& arguments) {
    Scenario scenario;
    for (const std::string& text : arguments.injections)
        scenario.faults.push_back(scenario::parse_inject(text));
    scenario.name = fmt::format(
        "{} with {}", std::filesystem::path(arguments.program.front()).filename().native(),
        effect_name(scenario.faults.front().effect));
    scenario.directory = scenario.workdir = std::filesystem::current_path();
    scenario.run = arguments.program;
    scenario.callers_streams = true;
    scenario.baseline = false;
    scenario.timeout = arguments.timeout.empty()
                           ? forever
                           : scenario::parse_duration_option("--timeout", arguments.timeout);
    for (const Fault& fault : scenario.faults) {
        if (fault.timing.last || fault.timing.each) {
            throw UsageError(
                fmt::format("nth={} needs a run without faults first, and --inject runs its "
                            "command once: write a scenario",
                            fault.timing.last ? "last" : "each"));
        }
        if (fault.timing.during == Phase::recover)
            throw UsageError("during=recover needs 'recover', which only a scenario can have");
        if (loses_data(fault.effect)) {
            throw UsageError(effect_name(fault.effect) +
                             " rolls the directory back, and --inject runs in yours: write a "
                             "scenario, which gets a directory of its own");
        }
        if (std::holds_alternative<ServiceDown>(fault.effect))
            throw UsageError("service-down needs 'services', which only a scenario can have");
    }
    Batch batch(arguments);
    batch.add(scenario);
    batch.run();
    return exit_status(batch.finish());
}

}  // namespace

constexpr Command inject_command{"inject", Operands::command, inject, "", R"(
  faultrun --inject 'ENOSPC path=out.txt' -- ./app
                                              try one fault, here and now)"};

}  // namespace faultrun::cli
