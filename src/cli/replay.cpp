#include <fmt/core.h>
#include <unistd.h>

#include "cli/batch.hpp"
#include "cli/commands.hpp"
#include "cli/replay.hpp"
#include "report/comparison.hpp"
#include "run/steps/command.hpp"
#include "scenario/load.hpp"
#include "sys/text.hpp"

namespace faultrun::cli {

namespace fs = std::filesystem;
using report::Json;

Json recorded_run(const fs::path& folder) {
    auto recorded = report::read_report(folder);
    if (!recorded) {
        if (const std::string damage = report::report_damage(folder); !damage.empty())
            throw UsageError(damage);
        const bool is_parent = fs::exists(folder / "summary.json");
        throw UsageError(fmt::format("{} has no report.json of faultrun's{}", folder.native(),
                                     is_parent ? ": name one of the folders in it" : ""));
    }
    const Json& format = recorded->at("format");
    if (!format.is_number_integer() || format > report::format_version) {
        throw UsageError(fmt::format("{} has report format {}, which needs a newer faultrun",
                                     folder.native(), format.dump()));
    }
    if (!recorded->at("signature").is_string()) {
        throw UsageError(fmt::format(
            "the run in {} could not be made, so there is nothing to replay", folder.native()));
    }
    for (const char* field :
         {"/inputs/files", "/inputs/program/hash", "/injections", "/exceptions", "/exit"}) {
        if (recorded->contains(Json::json_pointer(field))) continue;
        throw UsageError(
            fmt::format("{}/report.json is damaged: it lacks {}", folder.native(), field + 1));
    }
    return std::move(*recorded);
}

fs::path report_folder(const Arguments& arguments) {
    const fs::path named = arguments.paths.front();
    return fs::is_regular_file(named) ? fs::absolute(named).parent_path() : named;
}

int replay(const Arguments& arguments) {
    const fs::path folder = report_folder(arguments);
    const Json recorded = recorded_run(folder);

    Console errors(STDERR_FILENO);
    std::set<std::string> said;
    const auto warn = [&](const std::string& text) {
        if (!text.empty() && said.insert(text).second)
            errors.say("warning: " + sys::printable(text) + '\n');
    };
    for (const std::string& change : report::changed_inputs(recorded, folder)) warn(change);
    const auto scenarios =
        scenario::load_file(folder / "replay.yaml", run::inherited_environment());

    Batch batch(arguments);
    for (const model::Scenario& scenario : scenarios) batch.add(scenario, "-replay");
    std::size_t runs = 0;
    std::size_t reproduced = 0;
    std::size_t diverged = 0;
    batch.run([&](const Json& run) {
        ++runs;
        warn(report::changed_program(recorded, run));
        if (run.at("signature") == recorded.at("signature")) {
            ++reproduced;
            return;
        }
        const report::Difference difference = report::first_difference(recorded, run);
        diverged += difference.diverged ? 1 : 0;
        batch.console().say("  not reproduced: " + sys::printable(difference.text) + "\n\n");
    });
    const judge::Verdict worst = batch.finish(
        {{"replay", {{"runs", runs}, {"reproduced", reproduced}, {"diverged", diverged}}}});
    batch.console().say(
        fmt::format("reproduced {} in {} of {} runs ({}%). Faults are replayed; the scheduling of "
                    "threads is not.\n",
                    sys::printable(recorded.at("signature").get<std::string>()), reproduced, runs,
                    100 * reproduced / runs));
    if (reproduced == runs) return 0;
    return exit_status(worst == judge::Verdict::error ? worst : judge::Verdict::fail);
}

}  // namespace faultrun::cli
