// Servers: getting ready, the workload, `stop`, and the outcome of each way that they can go.

#include <unistd.h>

#include "run/store.hpp"
#include "support/catch.hpp"
#include "support/skip.hpp"

using faultrun::test::Ran;
using faultrun::test::StoreWorkspace;

namespace {

const std::string third_write_fails = "faults: [{inject: EIO, path: data, call: write, nth: 3}]\n";

}  // namespace

TEST_CASE("a healthy server survives, however it is started and says that it is ready") {
    const std::string start = GENERATE(
        "run: [python3, -S, store.py, serve, '${PORT}']\nready: {port: '${PORT}'}",
        "run: python3 -S store.py serve $PORT drains\nready: {output: ^listening$}",
        "run: cd . && python3 -S store.py serve $PORT; echo over\nready: {port: '${PORT}'}",
        "run: python3 -S store.py serve $PORT daemonises\nready: {port: '${PORT}'}",
        "run: python3 -S store.py serve $PORT\nready: {check: python3 -S store.py has $PORT}",
        "run: python3 -S store.py serve $PORT ignores-stop\nready: {output: listen}\nstop: SIGHUP");
    CAPTURE(start);
    const Ran ran = StoreWorkspace().run(start + R"(
workload: python3 -S store.py put $PORT 5
expect: {check: test $(wc -l) = 5 && test $(wc -l < data) = 5}
)");
    CHECK(ran.run()["outcome"] == "survived");
    CHECK(ran.status == 0);
}

TEST_CASE("a server's outcome follows from what it and its workload did after the fault") {
    const auto [habit, outcome] =
        GENERATE(table<std::string, std::string>({{"", "clean-failure"}, {"crashes", "crash"}}));
    CHECK(StoreWorkspace().serve(habit, third_write_fails).run()["outcome"] == outcome);
}

TEST_CASE("a server that holds up its workload for ever is a hang") {
    const Ran ran = StoreWorkspace().serve("wedges", third_write_fails + "timeout: 5s");
    CHECK(ran.run()["outcome"] == "hang");
    CHECK(ran.status == 1);
}

TEST_CASE("a server that does not end after stop is a hang") {
    CHECK(StoreWorkspace().serve("ignores-stop", "timeout: 4s").run()["outcome"] == "hang");
}

TEST_CASE("a workload that is still making progress is a timeout, beside an idle server") {
    const Ran ran = StoreWorkspace().run(R"(
run: python3 -S store.py serve $PORT
ready: {port: '${PORT}'}
workload: while :; do echo more; sleep 0.1; done
timeout: 3s
)");
    CHECK(ran.run()["outcome"] == "timeout");
    CHECK(ran.status == 3);
}

TEST_CASE("a server that drains at a fault's signal survives, and one that dies of it does not") {
    const auto [habit, outcome] =
        GENERATE(table<std::string, std::string>({{"drains", "survived"}, {"", "clean-failure"}}));
    const Ran ran = StoreWorkspace().run("run: python3 -S store.py serve $PORT " + habit + R"(
ready: {port: '${PORT}'}
workload: echo go; while python3 -S store.py has $PORT; do :; done
faults: [{inject: cancel, signal: SIGTERM, after: {output: ^go$}}]
baseline: false
)");
    CHECK(ran.run()["outcome"] == outcome);
}

TEST_CASE("a server that is still draining gets no second signal") {
    const Ran ran = StoreWorkspace().run(R"(
run: python3 -S store.py serve $PORT drains-slowly
ready: {port: '${PORT}'}
workload: echo go; until test -e draining; do :; done
faults: [{inject: cancel, signal: SIGTERM, after: {output: ^go$}}]
baseline: false
expect: {outcome: survived, exit: 0}
)");
    CHECK(ran.status == 0);
}

TEST_CASE("calls count from ready on, and asking is no call") {
    const std::string ready = GENERATE("{port: '${PORT}'}", "{output: listening}",
                                       "{check: python3 -S store.py has $PORT}");
    CAPTURE(ready);
    const StoreWorkspace here;
    const Ran ran = here.run("run: python3 -S store.py serve $PORT\nready: " + ready + R"(
workload: python3 -S store.py put $PORT 5
faults: [{inject: ECONNRESET, call: read, local: '*:${PORT}', nth: 3}]
baseline: false
expect: {outcome: crash, invariant: test $(wc -l) = 2}
)");
    CHECK(ran.status == 0);
}

TEST_CASE("neither the workload nor the checks get faults") {
    const Ran ran = StoreWorkspace().run(R"(
run: python3 -S store.py serve $PORT forgets
ready: {port: '${PORT}'}
workload: echo a > data
faults: [{inject: EIO, path: data, call: write}, {inject: ECONNRESET, call: read, local: '*:${PORT}'}]
expect: {check: python3 -S store.py has $PORT}
)");
    CHECK(ran.run()["outcome"] == "survived");
    CHECK(ran.run()["verdict"] == "inconclusive");
}

TEST_CASE("runs side by side get ports of their own, and replay on others with one signature") {
    const StoreWorkspace here;
    const Ran ran = here.serve("", R"(
setup: echo $PORT $DB_PORT >> "$SCENARIO_DIR/ports"
faults: [{inject: ECONNRESET, call: read, local: '127.0.0.1:${PORT}', nth: 2}]
baseline: false
)",
                               "--repeat 4 --jobs 4");
    CHECK(ran.run()["outcome"] == "crash");
    CHECK(here.shell("awk '$1 != $2 && $1 > 1023' ports | wc -l").out == "4\n");
    CHECK(here.shell("grep -h '\"signature\"' reports/summary.json | sort -u | wc -l").out ==
          "1\n");
    CHECK_THAT(here.shell("cat reports/*/replay.yaml").out, has("127.0.0.1:${PORT}"));
    const Ran replayed = here.shell("faultrun replay $(ls -d reports/*/ | head -1) --json --out r");
    CHECK(replayed.run()["signature"] == ran.run()["signature"]);
}

TEST_CASE("a server or workload that cannot start is an error that shows its output") {
    const auto [keys, cause, output] = GENERATE(table<std::string, std::string, std::string>({
        {"run: echo bad config; exit 3\nworkload: 'true'", "before it was ready", "bad config"},
        {"run: echo loading; sleep 1000\nworkload: 'true'\ntimeout: 2s", "was not ready",
         "loading"},
        {"run: python3 -S store.py serve $PORT\nworkload: no-such-client",
         "the workload cannot start", "no-such-client"},
        {"setup: python3 -S store.py serve $PORT daemonises | head -1 & "
         "until python3 -S store.py has $PORT; do :; done\n"
         "run: python3 -S store.py serve $PORT\nworkload: 'true'",
         "is taken by another process", "Address already in use"},
    }));
    CAPTURE(keys);
    const Ran ran = StoreWorkspace().run("ready: {port: '${PORT}'}\n" + keys);
    CHECK(ran.status == 4);
    CHECK_THAT(ran.run()["error"], has(cause) && has(output));
}

TEST_CASE("a program that only waits for connections gets a hint that names workload") {
    const StoreWorkspace here;
    here.write("s.yaml",
               "files: [store.py]\nports: [PORT]\ntimeout: 3s\n"
               "run: python3 -S store.py serve $PORT");
    CHECK_THAT(here.shell("faultrun s.yaml").out, has("`workload`"));
}

TEST_CASE("user runs the program, the workload and the checks, and owns the run directory") {
    if (::geteuid() != 0) return faultrun::test::skip("only root can run as another user");
    const Ran ran = faultrun::test::Workspace().scenario(R"yaml(
user: nobody
setup: id -un > setup
run: id -un > run; echo up; sleep 1000
ready: {output: up}
workload: id -un
expect: {check: 'test "$(cat - setup run | uniq) $(stat -c %U .)" = "nobody nobody"'}
)yaml");
    CHECK(ran.run()["outcome"] == "survived");
}

TEST_CASE("links are neither copied nor removed") {
    const faultrun::test::Workspace here;
    here.write("big/set.txt", "rows\n");
    CHECK(here.scenario("links: [big]\nrun: test -L big && grep -q rows big/set.txt\n"
                        "expect: {outcome: survived}")
              .status == 0);
    CHECK(here.read("big/set.txt") == "rows\n");
    CHECK(here.shell("find reports -name set.txt").out.empty());
}
