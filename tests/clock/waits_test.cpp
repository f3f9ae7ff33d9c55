// Every way of waiting lasts as long as asked, by every clock, in a fraction of the real time.

#include <fmt/core.h>

#include "support/catch.hpp"
#include "support/faultrun.hpp"
#include "support/skip.hpp"

using faultrun::test::Json;
using faultrun::test::Ran;
using faultrun::test::Workspace;

namespace {

// The scenario's timeout is far too short for the waits, unless they are skipped.
void require_skipped(const Ran& ran, double least) {
    INFO(ran.err);
    const Json run = ran.run();
    REQUIRE(run["outcome"] == "survived");
    CHECK(run["verdict"] == "pass");
    CHECK(run["skipped"].get<double>() > least);
}

std::string all_waits(const std::string& command) {
    return "clock: skip\nhorizon: 3h\nexpect: {stdout: all is well}\nrun: " + command + " 300\n";
}

std::string printed(const Workspace& here, const Json& run) {
    return here.read(run["report"].get<std::string>() + "/stdout.txt");
}

}  // namespace

TEST_CASE("each kind of wait and timer is skipped, and every clock agrees") {
    const std::string program = GENERATE("waits", "waits_static");
    require_skipped(Workspace().scenario(all_waits(program)), 5900);
}

TEST_CASE("a repeating timer loses no tick in thousands") {
    require_skipped(Workspace().scenario("clock: skip\nhorizon: 200h\nrun: ticks 2000"), 590000);
}

TEST_CASE("waits may be longer than the machine has been up") {
    const Workspace here;
    const long uptime = std::stol(here.shell("cat /proc/uptime").out);
    if (uptime > 1'000'000) return faultrun::test::skip("poll cannot wait for twice the uptime");
    const Ran ran = here.scenario(fmt::format("clock: skip\nhorizon: {}s\nrun: waits {}",
                                              (uptime + 100) * 50, uptime * 2 + 100));
    require_skipped(ran, static_cast<double>(uptime));
}

TEST_CASE("a program that uses musl follows the clock") {
    const Workspace here;
    if (here.shell("musl-gcc -D_GNU_SOURCE -o app $SOURCE_DIR/tests/clock/programs/waits.c")
            .status != 0)
        return faultrun::test::skip("musl-gcc is not installed");
    require_skipped(here.scenario(all_waits("./app") + "files: app"), 5900);
}

TEST_CASE("a program that cannot be given the vDSO reads its clocks by system calls") {
    const Workspace here;
    if (here.shell("unshare --map-root-user --ipc true").status != 0)
        return faultrun::test::skip("namespaces cannot be made");
    require_skipped(here.scenario(all_waits("unshare --map-root-user --ipc waits")), 5900);
}

TEST_CASE("Go, Node and Java tick once for each second that is skipped") {
    const auto [name, tool] = GENERATE(
        table<std::string, std::string>({{"go", "go"}, {"node", "node"}, {"java", "javac"}}));
    const Workspace here;
    if (here.shell("command -v " + tool).status != 0)
        return faultrun::test::skip(tool + " is not installed");
    require_skipped(here.shell("faultrun --json $SOURCE_DIR/bench/clock/" + name + ".yaml"), 400);
}

TEST_CASE("random waits in several threads and processes end in the same order as in real time") {
    const int seed = GENERATE(range(1, 9));
    const Workspace here;
    // A real run in which the machine was too busy to keep the order is made again, more slowly.
    Ran real{.status = 2};
    for (double unit = 0.015; real.status == 2 && unit < 2; unit *= 2)
        real = here.shell(fmt::format("wake_ups {} {}", seed, unit));
    REQUIRE(real.status == 0);
    REQUIRE_THAT(real.out, has("\n17: "));

    const Ran ran = here.scenario(fmt::format("clock: skip\nrun: wake_ups {} 60", seed));
    CAPTURE(seed);
    require_skipped(ran, 1000);
    CHECK(printed(here, ran.run()) == real.out);
}

TEST_CASE("to read the clock makes no stop") {
    const Workspace here;
    const Ran ran = here.shell("faultrun --json $SOURCE_DIR/bench/clock/reads.yaml");
    require_skipped(ran, 50);
    CHECK_THAT(printed(here, ran.run()), has(" 0 stops"));
}

TEST_CASE("the clock of a recovery goes on from the program's") {
    const Ran ran = Workspace().scenario(R"(
clock: skip
run: sleep 600; date +%s > then
recover: sleep 60; test $(($(date +%s) - $(cat then))) -ge 60
)");
    require_skipped(ran, 590);
    const Json recovery = ran.run()["recovery"];
    CHECK(recovery["start"].get<double>() >= 600);
    CHECK(recovery["skipped"].get<double>() == Approx(55).margin(5));
}

TEST_CASE("without the key, a report has nothing of skipping") {
    CHECK_FALSE(Workspace().scenario("run: sleep 0.01").run().contains("skipped"));
}
