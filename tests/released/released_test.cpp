#include <string>

#include "support/catch.hpp"
#include "support/faultrun.hpp"
#include "support/skip.hpp"

using faultrun::test::Json;
using faultrun::test::Ran;
using faultrun::test::skip;
using faultrun::test::Workspace;

namespace {

const std::string copy_samples = "cp -R \"$SOURCE_DIR\"/tests/released/format-1/* .";

void check_replay(const std::string& name, const std::string& program) {
    const Workspace here;
    if (here.shell("command -v " + program).status != 0) return skip("no " + program + " here");
    here.shell(copy_samples);
    const Json stored = Json::parse(here.read("reports/" + name + "/report.json"));
    const Ran ran = here.shell("faultrun replay reports/" + name + " --json --out again");
    CAPTURE(ran.err);
    CHECK(ran.status == 0);
    CHECK(ran.run()["outcome"] == stored["outcome"]);
    CHECK(ran.run()["signature"] == stored["signature"]);
}

}  // namespace

TEST_CASE("a C program's report replays") {
    check_replay("random", "cc");
}

TEST_CASE("a Python program's report replays") {
    check_replay("python", "python3");
}

TEST_CASE("a Node program's report replays") {
    check_replay("node", "node");
}

TEST_CASE("a Java program's report replays") {
    check_replay("java", "javac");
}

TEST_CASE("the parts of a search merge") {
    const Workspace here;
    here.shell(copy_samples);
    const Ran ran = here.shell("faultrun merge parts/1 parts/2 --out merged");
    CAPTURE(ran.err);
    CHECK(ran.status == 1);
    const Json runs = Json::parse(here.read("merged/summary.json"))["runs"];
    for (const std::string part : {"parts/1", "parts/2"}) {
        const Json summary = Json::parse(here.read(part + "/summary.json"));
        for (const Json& run : summary["runs"]) {
            CHECK_THAT(runs.dump(), has(run["signature"].get<std::string>()));
        }
    }
}

TEST_CASE("the scenarios pass") {
    const Workspace here;
    here.shell(copy_samples);
    const Ran ran = here.shell("faultrun scenarios --json --out again");
    CAPTURE(ran.err);
    CHECK(ran.status == 0);
    CHECK(ran.summary()["runs"].size() >= 6);
}
