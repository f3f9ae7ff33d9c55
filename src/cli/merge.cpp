// `merge`: from the folders that the user names to one folder of reports.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/exploration.hpp"
#include "cli/github.hpp"
#include "report/explore_doubts.hpp"
#include "report/formats/digest.hpp"
#include "report/formats/terminal.hpp"
#include "report/merge/import_run.hpp"
#include "report/merge/merge.hpp"
#include "sys/text.hpp"

namespace faultrun::cli {

namespace {

namespace fs = std::filesystem;
using report::Json;
using report::Part;

struct Given {
    std::vector<Part> parts;
    std::vector<std::string> unread;
};

// The folder, or else those in it, as a CI system unpacks one for each artifact.
void add_parts(const fs::path& folder, const fs::path& out, Given& given) {
    std::error_code error;
    if (auto part = report::read_part(folder)) {
        if (fs::equivalent(folder, out, error)) {
            throw UsageError(fmt::format(
                "{} is one of the parts, and would be written over: choose another with --out",
                out.native()));
        }
        return given.parts.push_back(std::move(*part));
    }
    if (report::read_report(folder))
        throw UsageError(folder.native() + " is one run's report: name the folder that holds it");
    std::vector<fs::path> entries(fs::directory_iterator(folder, error), fs::directory_iterator{});
    std::ranges::sort(entries);
    const std::size_t before = given.parts.size();
    std::vector<std::string> unread;
    for (const fs::path& entry : entries) {
        if (!fs::is_directory(entry, error) || fs::equivalent(entry, out, error)) continue;
        auto part = report::read_part(entry);
        part ? given.parts.push_back(std::move(*part)) : unread.push_back(entry);
    }
    if (given.parts.size() == before) unread = {folder};
    given.unread.insert(given.unread.end(), unread.begin(), unread.end());
}

Given parts_named(const Arguments& arguments) {
    Given given;
    for (const fs::path path : arguments.paths) {
        const bool is_summary = path.filename() == "summary.json";
        add_parts(!is_summary              ? path
                  : path.has_parent_path() ? path.parent_path()
                                           : ".",
                  arguments.out, given);
    }
    if (given.parts.empty()) {
        throw UsageError(fmt::format("there is no summary.json in {}, so nothing was merged",
                                     fmt::join(given.unread, ", ")));
    }
    return given;
}

void tell(const Json& summary, Console& console) {
    for (const report::Group& group : report::groups_of(summary.at("runs"))) {
        if (group.front()->at("verdict") == "pass") break;
        for (const Json* run : group) console.print(report::run_line(*run, console.colour()));
        console.print('\n' + report::story_text(*group.front(), console.colour()) + '\n');
    }
    if (!summary.contains("explore")) return;
    const Json& explore = summary.at("explore");
    const auto points = explore.at("points").get<std::size_t>();
    console.print(fmt::format(
        "explore tried {} of {} at {}, in {}\n", points - explore.at("untested").get<std::size_t>(),
        sys::counted(points, "fault"), sys::counted(explore.at("places"), "place"),
        sys::counted(explore.at("runs"), "run")));
    for (const std::string& doubt : report::explore_doubts(summary))
        console.say("inconclusive: " + sys::printable(doubt) + '\n');
}

}  // namespace

int merge(const Arguments& arguments) try {
    const Given given = parts_named(arguments);
    const Json missing = report::find_missing(given.parts, given.unread);
    Console errors(STDERR_FILENO);
    const auto warn = [&](const std::string& text) {
        errors.say("warning: " + sys::printable(text) + '\n');
    };
    for (const Part& part : given.parts) {
        if (!part.shares.empty()) continue;
        warn(part.folder.native() +
             " does not say which part it is, so a missing one may go unnoticed");
    }

    report::OutFolder out(arguments.out, {});
    auto [summary, worst] =
        report::merge(given.parts, missing, [&](const Json& run, const fs::path& part) {
            const fs::path from = part / report::folder_name(run);
            const bool is_there = report::read_report(from).has_value();
            return report::adopt_run(out, run, is_there ? from : fs::path());
        });
    const std::string removed = out.note_removed_runs(summary);
    out.write_summary(summary);
    if (!removed.empty()) throw std::runtime_error(removed);

    Console console(arguments.json ? STDERR_FILENO : STDOUT_FILENO);
    if (arguments.json) Console(STDOUT_FILENO).print(report::summary_text(summary));
    tell(summary, console);
    for (const Json& gap : missing)
        errors.say("incomplete: " + sys::printable(report::field(gap, "text")) + '\n');
    console.say(fmt::format(
        "{} from {}{}; reports in {}\n", report::totals_line(summary.at("runs")),
        sys::counted(given.parts.size(), "part"),
        missing.empty() ? "" : ", which are not the whole", sys::printable(arguments.out)));
    tell_github(summary, console);
    return exit_status(worst);
} catch (const report::BadParts& failure) {
    throw UsageError(failure.what());
}

}  // namespace faultrun::cli
