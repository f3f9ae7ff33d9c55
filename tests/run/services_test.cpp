// Services: their order, their errors, `service-down`, and that none is ever left.

#include "run/store.hpp"
#include "support/catch.hpp"

using faultrun::test::Ran;
using faultrun::test::StoreWorkspace;
using faultrun::test::Workspace;

TEST_CASE("services start in order after setup, and stop in reverse before teardown") {
    const Workspace here;
    here.write("service.sh", R"(
trap 'echo stop $NAME >> "$LOG"; exit' TERM USR1
echo start $NAME >> "$LOG"
echo up
sleep 1000 & wait
)");
    const Ran ran = here.scenario(R"(
files: [service.sh]
env: {LOG: '${SCENARIO_DIR}/log'}
setup: echo setup >> "$LOG"
services:
  b: {run: [sh, service.sh], env: {NAME: b}, ready: {output: up}}
  a: {run: [sh, service.sh], env: {NAME: a}, ready: {check: grep -q 'start a' "$LOG"}, stop: SIGUSR1}
run: echo run >> "$LOG"
teardown: echo teardown >> "$LOG"
expect: {check: echo check >> "$LOG"}
)");
    CHECK(ran.status == 0);
    CHECK(here.read("log") == "setup\nstart b\nstart a\nrun\ncheck\nstop a\nstop b\nteardown\n");
}

TEST_CASE("a service that fails by itself is an error that shows its output") {
    const auto [keys, cause] = GENERATE(table<std::string, std::string>({
        {"services: {db: {run: echo oops; exit 2, ready: {output: up}}}\nrun: 'true'",
         "ended before it was ready"},
        {"services: {db: {run: echo oops; sleep 1000, ready: {output: up}}}\nrun: 'true'\n"
         "timeout: 2s",
         "was not ready"},
        {"setup: mkfifo go\nrun: echo > go; sleep 1000\n"
         "services: {db: {run: echo oops; read x < go; exit 2, ready: {output: oops}}}",
         "ended by itself"},
    }));
    CAPTURE(keys);
    const Ran ran = Workspace().scenario(keys);
    CHECK(ran.status == 4);
    CHECK_THAT(ran.run()["error"], has("the service 'db'") && has(cause) && has("oops"));
}

TEST_CASE("no service is left, however the run ends") {
    const std::string ending =
        GENERATE("run: 'true'", "run: ./missing-program", "run: sleep 1000\ntimeout: 2s",
                 "run: kill -TERM $(cat \"$SCENARIO_DIR/faultrun\"); sleep 1000",
                 "run: kill -KILL $(cat \"$SCENARIO_DIR/faultrun\"); sleep 1000");
    CAPTURE(ending);
    const Workspace here;
    here.write("s.yaml", R"(
services:
  daemon:
    run: setsid sh -c 'flock "$SCENARIO_DIR/lock" sh -c "echo up; sleep 1000" &'
    ready: {output: up}
)" + ending);
    here.shell("sh -c 'echo $$ > faultrun; exec faultrun s.yaml'");
    CHECK(here.shell("test -e lock && flock --timeout 60 lock true").status == 0);
}

TEST_CASE("a service that ignores its stop is killed") {
    const Workspace here;
    const Ran ran = here.scenario(R"(
services:
  deaf: {run: trap '' TERM; echo $$ > "$SCENARIO_DIR/pid"; echo up; sleep 1000, ready: {output: up}}
run: 'true'
)");
    CHECK(ran.status == 0);
    CHECK(here.shell("kill -0 $(cat pid)").status != 0);
}

TEST_CASE("a service that is down comes back at the fault's end, and only then") {
    const auto [timing, client, outcome] = GENERATE(table<std::string, std::string, std::string>({
        {"", "python3 -S store.py put $DB_PORT 50", "clean-failure"},
        {", for: 300ms", "until python3 -S store.py put $DB_PORT 50; do :; done", "survived"},
        {", for: 300ms, signal: SIGSTOP", "python3 -S store.py put $DB_PORT 50", "survived"},
    }));
    CAPTURE(timing);
    const Ran ran = StoreWorkspace().run("run: " + client + R"(
services:
  db: {run: python3 -S store.py serve $DB_PORT, ready: {port: '${DB_PORT}'}}
faults: [{inject: service-down, service: db, call: connect, address: '*:${DB_PORT}', nth: 3)" +
                                         timing + "}]");
    CHECK(ran.run()["outcome"] == outcome);
    CHECK(ran.status == 0);
}

TEST_CASE("the call at which a service goes down is never served") {
    const Ran ran = StoreWorkspace().run(R"(
services:
  db: {run: python3 -S store.py serve $DB_PORT, ready: {port: '${DB_PORT}'}}
run: python3 -S store.py put $DB_PORT 5
faults: [{inject: service-down, service: db, call: connect, address: '*:${DB_PORT}', nth: 3}]
baseline: false
expect: {outcome: clean-failure, invariant: test $(wc -l) = 2}
)",
                                         "--repeat 5");
    CHECK(ran.status == 0);
}

TEST_CASE("a service gets no other fault") {
    const Ran ran = StoreWorkspace().run(R"(
services:
  db: {run: python3 -S store.py serve $DB_PORT, ready: {port: '${DB_PORT}'}}
run: python3 -S store.py put $DB_PORT 3
faults: [{inject: EIO, path: data, call: write}]
)");
    CHECK(ran.run()["outcome"] == "survived");
    CHECK(ran.run()["verdict"] == "inconclusive");
}
