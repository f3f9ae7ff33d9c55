// `nth: each`: one run for each matching call.

#include "support/catch.hpp"
#include "support/faultrun.hpp"

namespace faultrun::test {

namespace {

// Three writes, of which the program checks only the second. Each build and run leaves a line.
constexpr const char* three_writes = R"(
name: job
build: echo build >> "$SCENARIO_DIR/tally"
setup: echo run >> "$SCENARIO_DIR/tally"
run: [sh, -c, 'echo a > out; echo b >> out || exit 1; echo c >> out; exit 0']
faults: {inject: EIO, call: write, path: '${FILE:-out}', nth: each}
expect: {check: 'test $(wc -l < out) = 3'}
)";

std::string outcomes_in(const Json& summary) {
    std::string text;
    for (const Json& run : summary.at("runs"))
        text += run.value("name", "") + ' ' + run.value("verdict", "") + '\n';
    return text;
}

}  // namespace

TEST_CASE("nth: each makes a run for each call, with one build and one baseline") {
    const Workspace here;
    const Ran ran = here.scenario(three_writes, "--jobs 2 --out all");
    CHECK(ran.status == 1);
    CHECK(outcomes_in(ran.summary()) == "job [nth=1] fail\njob [nth=2] pass\njob [nth=3] fail\n");
    CHECK(here.read("tally") == "build\nrun\nrun\nrun\nrun\n");
    CHECK_THAT(here.read("all/junit.xml"), has("job [nth=3]"));
    CHECK_THAT(here.read("all/job-nth-3/replay.yaml"), has("nth: 3") && !has("each"));
    CHECK(here.shell("faultrun replay all/job-nth-3 --out again").status == 0);
}

TEST_CASE("partitions share the runs of nth: each") {
    const Workspace here;
    CHECK(here.scenario(three_writes, "--partition 1/2 --out a").summary().at("runs").size() == 2);
    CHECK(here.scenario(three_writes, "--partition 2/2 --out b").summary().at("runs").size() == 1);
    const Ran merged = here.shell("faultrun merge a b --json");
    CHECK(merged.status == 1);
    CHECK_THAT(outcomes_in(merged.summary()),
               has("[nth=1] fail") && has("[nth=2] pass") && has("[nth=3] fail"));
}

TEST_CASE("nth: each with nothing to count is one run that says why") {
    const Workspace here;
    here.write("s.yaml", three_writes);
    const Ran unmatched = here.shell("FILE=uot faultrun s.yaml --json");
    CHECK(outcomes_in(unmatched.summary()) == "job [nth=1] inconclusive\n");
    CHECK_THAT(unmatched.err, has("no call matched") && has("out"));

    const Ran broken =
        here.scenario("run: [true]\nsetup: exit 7\nfaults: {inject: EIO, nth: each}", "--repeat 2");
    CHECK(outcomes_in(broken.summary()) == "s error\n");
}

TEST_CASE("what only a scenario can do is refused with --inject") {
    const Workspace here;
    for (const std::string fault :
         {"EIO nth=each", "EIO during=recover", "service-down service=db"}) {
        const Ran ran = here.shell("faultrun --inject '" + fault + "' -- true");
        CHECK(ran.status == 2);
        CHECK_THAT(ran.err, has("a scenario"));
    }
}

}  // namespace faultrun::test
