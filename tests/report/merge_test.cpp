// Stored reports, and the merging of summaries that were put together by hand.

#include "report/json.hpp"
#include "report/merge/parts.hpp"
#include "support/catch.hpp"
#include "support/faultrun.hpp"

using namespace faultrun;
using judge::Verdict;

namespace {

report::Part part_of(std::size_t index, std::size_t count, std::vector<report::Run> runs = {}) {
    report::Part part{"p" + std::to_string(index), {.runs = std::move(runs)}};
    part.summary.parts = std::vector<report::Partition>{{index, count, "work"}};
    return part;
}

report::Part explored_part(std::size_t index, const std::string& outcome) {
    report::Part part = part_of(index, 2);
    const report::Cell cell{.program = "app", .place = "write", .outcome = outcome};
    part.summary.explore = report::Exploration{.points = 1, .grid = std::vector{cell}};
    return part;
}

report::Merged merged(const std::vector<report::Part>& parts,
                      const std::vector<report::Gap>& missing = {}) {
    return report::merge(parts, missing, [](report::Run run, const std::filesystem::path& part) {
        run.move_to(part / run.name);
        return run;
    });
}

report::Json stored_report(const test::Workspace& here) {
    return report::Json::parse(
        here.shell("cat \"$SOURCE_DIR/tests/cli/format-1/report.json\"").out);
}

}  // namespace

TEST_CASE("merge: runs come back in the order in which they were dealt out") {
    const report::Run a{.name = "a", .verdict = Verdict::pass};
    const report::Run b{.name = "b", .verdict = Verdict::fail};
    const report::Run c{.name = "c", .verdict = Verdict::inconclusive};
    const auto [summary, worst] = merged({part_of(2, 2, {b}), part_of(1, 2, {a, c})});
    std::string folders;
    for (const report::Run& run : summary.runs) folders += run.report + ' ';
    CHECK(folders == "p1/a p2/b p1/c ");
    CHECK(worst == Verdict::fail);
}

TEST_CASE("merge: of the runs of one failure, that with the earliest call is kept") {
    std::vector parts{explored_part(1, "crash"), explored_part(2, "crash")};
    for (const auto& [index, nth] : {std::pair(0U, 10U), std::pair(1U, 9U)}) {
        report::Run run{.name = "f", .report = "f", .verdict = Verdict::pass, .signature = "s"};
        run.faults.push_back({.timing = {.nth = nth}});
        parts[index].summary.runs = {run};
        parts[index].summary.explore->grid->at(0).report = "f";
    }
    const auto [summary, worst] = merged(parts);
    REQUIRE(summary.runs.size() == 1);
    CHECK(summary.runs[0].report == "p2/f");
    CHECK(summary.grid()[0].report == "p2/f");
    CHECK(summary.explore->points == 2);
    CHECK(summary.explore->places == 1U);
    CHECK(worst == Verdict::fail);
}

TEST_CASE("merge: one part's trials do not make up for another's") {
    const auto [outcome, verdict] = GENERATE(table<std::string, Verdict>({
        {"clean-failure", Verdict::pass},
        {"untested", Verdict::inconclusive},
        {"not-reached", Verdict::inconclusive},
        {"unconfirmed", Verdict::inconclusive},
        {"error", Verdict::error},
    }));
    CHECK(merged({explored_part(1, "survived"), explored_part(2, outcome)}).worst == verdict);
}

TEST_CASE("merge: an absent part is a gap, and a repeated one is refused") {
    const std::vector parts{part_of(1, 4), part_of(3, 4)};
    const auto gaps = report::find_missing(parts, {});
    REQUIRE(gaps.size() == 1);
    CHECK(gaps[0].parts == std::vector<std::size_t>{2, 4});
    CHECK(merged(parts, gaps).worst == Verdict::inconclusive);
    CHECK_THROWS_AS(report::find_missing({parts[0], parts[0]}, {}), report::BadReport);
    CHECK_THROWS_AS(report::find_missing({part_of(5, 4)}, {}), report::BadReport);
}

TEST_CASE("a stored report is written back as it was, with the fields that are not known") {
    const test::Workspace here;
    report::Json stored = stored_report(here);
    stored["later"] = {1, 2};
    stored["injections"][0]["stack"][0]["later"] = "x";
    stored["timeline"][0]["kind"] = "power-loss";
    stored["faults"][0]["text"] = "EIO path='a nth=3 probability=1' nth=7";
    here.write("report.json", stored.dump());
    const report::Run run = report::read_report(here.path()).value();
    CHECK(json_text(run) == report::json_text(stored));
    CHECK(run.faults[0].timing == model::Timing{.nth = 7});
}

TEST_CASE("a damaged report is refused with the path of the field") {
    const auto [patch, said] = GENERATE(table<std::string, std::string>({
        {R"({"inputs": {"files": null}})", "it lacks inputs/files"},
        {R"({"verdict": "fine"})", "verdict is not a known verdict"},
        {R"({"seed": -1})", "seed is not a count"},
        {R"({"story": [{"label": "a", "lines": [1]}]})", "story/0/lines/0 is not text"},
        {R"({"exit": 1})", "exit is not an object"},
    }));
    const test::Workspace here;
    report::Json stored = stored_report(here);
    stored.merge_patch(report::Json::parse(patch));
    here.write("report.json", stored.dump());
    CHECK_THROWS_WITH(report::read_report(here.path()), has("is damaged: " + said));
}
