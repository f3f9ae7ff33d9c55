#include "cli/batch.hpp"
#include "cli/commands.hpp"
#include "cli/scenarios.hpp"

namespace faultrun::cli {

namespace {

int run_scenarios(const Arguments& arguments) {
    const std::vector<Scenario> scenarios = load_scenarios(arguments);
    Batch batch(arguments);
    for (const Scenario& scenario : scenarios) batch.add(scenario);
    batch.run();
    return exit_status(batch.finish({.parts = partitions_of(arguments, scenarios)}));
}

}  // namespace

constexpr Command run_command{
    "run",
    Operands::scenarios,
    run_scenarios,
    "Runs an unmodified program, makes its system calls fail as real events would, and judges it.",
    R"(
  faultrun train.yaml                         run a scenario, or a folder of them)",
    "0 pass, 1 fail, 2 bad usage or scenario, 3 inconclusive, 4 the run could not be made."};

}  // namespace faultrun::cli
