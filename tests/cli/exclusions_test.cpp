#include "support/catch.hpp"
#include "support/faultrun.hpp"

namespace faultrun::test {
namespace {

TEST_CASE("what files leaves out is not copied, carried or replayed") {
    const Workspace here;
    for (const char* name : {"src/a.py", "src/a.log", "src/deep/.b.log", "data/big", "data/small"})
        here.write(name, "x");
    // A folder that is too large to carry is copied from the original again.
    const bool is_too_large = GENERATE(false, true);
    REQUIRE(here.shell(is_too_large ? "truncate -s 17M src/a.py" : "true").status == 0);
    const Ran ran = here.scenario(R"(
run: find . -type f | sort; test -d "$SCENARIO_DIR"
files: [., '!data/**', '!**/*.log', '!s.yaml', data/small]
)");
    REQUIRE(ran.status == 0);
    const std::string listing = "./data/small\n./src/a.py\n";
    CHECK(here.read("reports/s/stdout.txt") == listing);
    CHECK(here.shell("find reports -name '*.log' -o -name big").out.empty());
    CHECK(std::filesystem::is_symlink(here.path() / "reports/s/src") == is_too_large);

    CHECK(here.shell("faultrun replay reports/s").status == 0);
    CHECK(here.read("reports/s-replay/stdout.txt") == listing);
}

TEST_CASE("a scenario on stdin is in the current folder, and validate lists its runs") {
    const Workspace here;
    here.write("in", "");
    const Ran ran = here.shell(
        "echo '{name: n, run: a, files: in, matrix: {N: [1, 2]}}' | faultrun validate - --json");
    REQUIRE(ran.status == 0);
    CHECK(ran.summary()["runs"][1]["name"] == "n [N=2]");
}

}  // namespace
}  // namespace faultrun::test
