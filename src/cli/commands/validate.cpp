#include <fmt/core.h>
#include <unistd.h>
#include <map>
#include <set>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/scenarios.hpp"
#include "run/batch/runner.hpp"
#include "sys/text.hpp"

namespace faultrun::cli {

namespace {

int validate(const Arguments& arguments) {
    std::map<std::string, std::size_t> runs;
    std::set<std::string> with_each;
    std::vector<report::PlannedRun> planned;
    for (const Scenario& scenario : load_scenarios(arguments)) {
        planned.push_back({scenario.name, scenario.file});
        ++runs[scenario.file];
        if (run::has_nth_each(scenario)) with_each.insert(scenario.file);
    }
    if (arguments.json) Console(STDOUT_FILENO).print(report::json_text(planned));
    Console console(arguments.json ? STDERR_FILENO : STDOUT_FILENO);
    for (const auto& [file, count] : runs) {
        console.say(fmt::format(
            "{}: valid, {}{}\n", sys::printable(file), sys::counted(count, "run"),
            with_each.contains(file) ? " before `nth: each` makes one for each call" : ""));
    }
    return 0;
}

}  // namespace

constexpr Command validate_command{"validate",
                                   Operands::scenarios,
                                   validate,
                                   "Shows every mistake with its line and column, and runs "
                                   "nothing.",
                                   R"(
  faultrun validate train.yaml                check one scenario
  faultrun validate scenarios/                check all beneath a folder)",
                                   "0 all are valid, 2 not."};

}  // namespace faultrun::cli
