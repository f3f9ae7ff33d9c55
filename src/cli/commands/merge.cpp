#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "report/formats/digest.hpp"
#include "report/formats/terminal.hpp"
#include "report/merge/parts.hpp"
#include "report/store/out_folder.hpp"
#include "sys/text.hpp"

namespace faultrun::cli {

namespace {

namespace fs = std::filesystem;
using report::Part;

struct Given {
    std::vector<Part> parts;
    std::vector<std::string> unread;
};

// The folder, or else those in it, as a CI system unpacks one for each artifact.
void add_parts(const fs::path& folder, const fs::path& out, Given& given) {
    std::error_code error;
    if (auto summary = report::read_summary(folder)) {
        if (fs::equivalent(folder, out, error)) {
            throw UsageError(fmt::format(
                "{} is one of the parts, and would be written over: choose another with --out",
                out.native()));
        }
        return given.parts.push_back({folder, std::move(*summary)});
    }
    if (report::usable_report(folder))
        throw UsageError(folder.native() + " is one run's report: name the folder that holds it");
    std::vector<fs::path> entries(fs::directory_iterator(folder, error), fs::directory_iterator{});
    std::ranges::sort(entries);
    const std::size_t before = given.parts.size();
    std::vector<std::string> unread;
    for (const fs::path& entry : entries) {
        if (!fs::is_directory(entry, error) || fs::equivalent(entry, out, error)) continue;
        auto summary = report::read_summary(entry);
        summary ? given.parts.push_back({entry, std::move(*summary)}) : unread.push_back(entry);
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

void tell(const report::Summary& summary, Console& console) {
    for (const report::Group& group : report::groups_of(summary.runs)) {
        if (group.front()->verdict == judge::Verdict::pass) break;
        for (const report::Run* run : group)
            console.print(report::run_line(*run, console.colour()));
        console.print('\n' + report::story_text(*group.front(), console.colour()) + '\n');
    }
    if (!summary.explore) return;
    const report::Exploration& all = *summary.explore;
    console.print(fmt::format("explore tried {} of {} at {}, in {}\n", all.points - all.untested,
                              sys::counted(all.points, "fault"),
                              sys::counted(all.places.value_or(0), "place"),
                              sys::counted(all.runs, "run")));
    for (const std::string& doubt : summary.doubts())
        console.say("inconclusive: " + sys::printable(doubt) + '\n');
}

int merge_parts(const Arguments& arguments) {
    const Given given = parts_named(arguments);
    const auto missing = report::find_missing(given.parts, given.unread);
    for (const Part& part : given.parts) {
        if (!part.partitions().empty()) continue;
        warn(part.folder.native() +
             " does not say which part it is, so a missing one may go unnoticed");
    }

    report::OutFolder out(arguments.out, {});
    auto [summary, worst] =
        report::merge(given.parts, missing, std::bind_front(&report::OutFolder::import_run, &out));
    const std::string removed = out.note_removed_runs(summary);
    out.write_summary(summary);
    if (!removed.empty()) throw std::runtime_error(removed);

    Console console(arguments.json ? STDERR_FILENO : STDOUT_FILENO);
    if (arguments.json) Console(STDOUT_FILENO).print(report::json_text(summary));
    tell(summary, console);
    for (const report::Gap& gap : missing)
        Console(STDERR_FILENO).say("incomplete: " + sys::printable(gap.text) + '\n');
    console.say(fmt::format("{} from {}{}; reports in {}\n", report::totals_line(summary.runs),
                            sys::counted(given.parts.size(), "part"),
                            missing.empty() ? "" : ", which are not the whole",
                            sys::printable(arguments.out)));
    tell_github(summary, console);
    return exit_status(worst);
}

}  // namespace

constexpr Command merge_command{
    "merge",
    Operands::parts,
    merge_parts,
    "Joins reports into one folder with every format, and names any part that is missing.",
    R"(
  faultrun merge part-1 part-2 --out reports  join what --partition 1/2 and 2/2 wrote
  faultrun merge parts/ --out reports         join all the --out folders in a folder)",
    "the worst verdict's: 0 pass, 1 fail, 3 inconclusive or incomplete, 4 error; 2 bad usage."};

}  // namespace faultrun::cli
