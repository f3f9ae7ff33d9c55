// `recover`: what a second start makes of what the first one left.

#include "run/store.hpp"
#include "support/catch.hpp"

using faultrun::test::Ran;
using faultrun::test::StoreWorkspace;
using faultrun::test::Workspace;

TEST_CASE("a killed server is judged by what it has after its recovery") {
    const auto [habit, outcome, status] = GENERATE(table<std::string, std::string, int>(
        {{"", "recovered", 0}, {"forgets", "silent-loss", 1}, {"locks", "unrecoverable", 1}}));
    const Ran ran = StoreWorkspace().serve(habit, R"(
recover: true
faults: [{inject: cancel, signal: SIGKILL, call: read, local: '*:${PORT}', nth: 4}]
baseline: false
expect: {check: python3 -S store.py has $PORT}
)");
    CHECK(ran.run()["outcome"] == outcome);
    CHECK(ran.status == status);
}

TEST_CASE("a job is judged by what its recovery does") {
    const auto [recovery, outcome] = GENERATE(table<std::string, std::string>({
        {"echo b >> out", "recovered"},
        {"exit 0", "silent-loss"},
        {"exit 1", "unrecoverable"},
        {"[python3, -c, 'import threading; threading.Event().wait()']", "unrecoverable"},
    }));
    CAPTURE(recovery);
    const Ran ran = Workspace().scenario("recover: " + recovery + R"(
run: echo a > out; echo saved a; echo b >> out
faults: [{inject: cancel, signal: SIGKILL, call: write, path: out, nth: 2}]
baseline: false
timeout: 5s
expect: {check: grep -qx 'saved a' && grep -qx b out}
)");
    CHECK(ran.run()["outcome"] == outcome);
}

TEST_CASE("a fault goes to the program or to its recovery, as during says") {
    const Workspace here;
    const Ran ran = here.scenario(R"(
run: echo first >> "$SCENARIO_DIR/log"; echo x > out; exit 1
recover: echo x > out && echo second >> "$SCENARIO_DIR/log"
faults: [{inject: ENOSPC, call: write, path: out, during: recover}]
baseline: false
)");
    CHECK(ran.run()["outcome"] == "unrecoverable");
    CHECK(here.read("log") == "first\n");
}

TEST_CASE("what the program left running is gone before the recovery starts") {
    const Ran ran = Workspace().scenario(R"(
run: sleep 1000 & echo $! > pid
recover: '! test -e /proc/$(cat pid)'
expect: {outcome: orphans, grace: 10ms}
)");
    CHECK(ran.run()["findings"].size() == 2);
    CHECK(ran.status == 0);
}
