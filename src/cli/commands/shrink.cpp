#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/scenarios.hpp"
#include "cli/search.hpp"
#include "explore/shrink.hpp"
#include "run/batch/runner.hpp"
#include "run/steps/command.hpp"
#include "scenario/load.hpp"
#include "sys/text.hpp"

namespace faultrun::cli {

namespace {

int shrink_run(const Arguments& arguments) {
    const std::filesystem::path folder = report_folder(arguments);
    const report::Run recorded = recorded_run(folder);
    const Scenario scenario =
        scenario::load_file(folder / "replay.yaml", run::inherited_environment()).at(0);
    if (scenario.faults.empty() || (recorded.verdict != judge::Verdict::fail &&
                                    recorded.outcome == outcome_name(Outcome::survived))) {
        throw UsageError(fmt::format("the run in {} has no {}, so there is nothing to shrink",
                                     folder.native(),
                                     scenario.faults.empty() ? "faults" : "failure"));
    }
    if (run::has_nth_each(scenario))
        throw UsageError(
            "`nth: each` stands for many runs: run it, and shrink one of their reports");
    const Duration budget = arguments.budget.empty() ? forever : options_of(arguments).budget;
    Search search(arguments);
    explore::TrialQueue& queue = search.new_queue();
    queue.set_deadline(Clock::now() + budget);
    const explore::Shrunk shrunk = explore::shrink(queue, scenario, recorded.signature);
    if (!shrunk.smallest) {
        if (shrunk.original) search.save(shrunk.original, "-replay");
        search.finish({}, search.is_interrupted()
                              ? "nothing was shrunk"
                              : "the failure did not come back, so nothing was shrunk");
        const bool unmade = shrunk.original && !shrunk.original->seen.error.empty();
        return exit_status(unmade ? judge::Verdict::error : judge::Verdict::fail);
    }
    search.save(shrunk.smallest, "-shrunk");
    const Scenario& smallest = shrunk.smallest->scenario;
    search.say(story::shrunk_text(smallest));
    search.finish(
        {.shrink =
             report::Summary::Shrink{scenario.faults.size(), smallest.faults.size(), queue.runs()}},
        fmt::format("from {} to {} in {}{}", sys::counted(scenario.faults.size(), "fault"),
                    smallest.faults.size(), sys::counted(queue.runs(), "run"),
                    queue.is_closed() ? ", cut short" : ""));
    return 0;
}

}  // namespace

constexpr Command shrink_command{
    "shrink",
    Operands::report,
    shrink_run,
    "Cuts a failing run down to the fewest and earliest faults that keep its signature.",
    R"(
  faultrun shrink reports/train               write reports/train-shrunk
  faultrun shrink reports/train --budget 2m   settle for what two minutes give)",
    "0 shrunk, 1 the failure did not come back, 2 bad usage, 4 the run could not be made."};

}  // namespace faultrun::cli
