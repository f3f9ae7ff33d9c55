#include <fmt/core.h>

#include "cli/batch.hpp"
#include "cli/commands.hpp"
#include "cli/scenarios.hpp"
#include "report/comparison.hpp"
#include "run/steps/command.hpp"
#include "scenario/load.hpp"
#include "sys/text.hpp"

namespace faultrun::cli {

namespace {

int replay(const Arguments& arguments) {
    const std::filesystem::path folder = report_folder(arguments);
    const report::Run recorded = recorded_run(folder);

    std::set<std::string> said;
    const auto warn_once = [&](const std::string& text) {
        if (!text.empty() && said.insert(text).second) warn(text);
    };
    for (const std::string& change : report::changed_inputs(recorded, folder)) warn_once(change);
    const auto scenarios =
        scenario::load_file(folder / "replay.yaml", run::inherited_environment());

    Batch batch(arguments);
    for (const model::Scenario& scenario : scenarios) batch.add(scenario, "-replay");
    std::size_t runs = 0;
    std::size_t reproduced = 0;
    std::size_t diverged = 0;
    std::size_t fixed = 0;
    std::string fixed_text;
    batch.run([&](const report::Run& run) {
        ++runs;
        warn_once(report::changed_program(recorded, run));
        if (run.signature == recorded.signature) {
            ++reproduced;
            return;
        }
        const report::Difference difference = report::first_difference(recorded, run);
        fixed += difference.fixed ? 1 : 0;
        diverged += difference.diverged ? 1 : 0;
        // One harmless run among failing ones is the scheduler's doing, so this waits for them all.
        if (difference.fixed) return static_cast<void>(fixed_text = difference.text);
        batch.console().say("  not reproduced: " + sys::printable(difference.text) + "\n\n");
    });
    if (fixed > 0 && fixed == runs)
        batch.console().say("  not reproduced: " + sys::printable(fixed_text) + "\n\n");
    const judge::Verdict worst =
        batch.finish({.replay = report::Summary::Replay{runs, reproduced, diverged,
                                                        fixed > 0 && fixed == runs}});
    batch.console().say(
        fmt::format("reproduced {} in {} of {} runs ({}%). Faults are replayed; the scheduling of "
                    "threads is not.\n",
                    sys::printable(recorded.signature), reproduced, runs, 100 * reproduced / runs));
    if (reproduced == runs) return 0;
    return exit_status(worst == judge::Verdict::error ? worst : judge::Verdict::fail);
}

}  // namespace

constexpr Command replay_command{
    "replay",
    Operands::report,
    replay,
    "Runs a report's faults again, and compares signatures. Thread scheduling is not replayed.",
    R"(
  faultrun replay reports/train               bring the failure back once
  faultrun replay reports/train --repeat 20   measure how often it comes back
  faultrun replay reports/train --keep        leave the run's directory to look at)",
    "0 every run gave the recorded signature, 1 not, 2 bad usage, 4 a run could not be made."};

}  // namespace faultrun::cli
