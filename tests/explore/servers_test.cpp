// explore, shrink, reproduce and calls on servers, services and recoveries.

#include "explore/searches.hpp"

namespace faultrun::test {

namespace {

// It answers each line, and takes a failed send for a reason to abort.
constexpr const char* fragile_server = R"(
name: server
ports: [PORT]
run: [served, serve, '${PORT}']
ready: {port: '${PORT}'}
workload: served ask $PORT
)";

// The program's own port plays no part: it only asks the service.
constexpr const char* client = R"(
name: client
ports: [DB, OTHER]
services:
  db: {run: [served, serve, '${DB}'], ready: {port: '${DB}'}}
  other: {run: [served, serve, '${OTHER}'], ready: {port: '${OTHER}'}}
run: [served, ask, '${DB}']
)";

constexpr const char* overwriter = R"(
name: job
setup: printf headtail > state
run:
  - sh
  - -c
  - |
    state=`cat state` || exit 1
    if test "$state" != headtail; then echo 'error: state is cut' >&2; exit 3; fi
    exec > state; printf head; printf tail
recover: true
)";

}  // namespace

TEST_CASE("a server's connections are places from ready on, and go by the port's name") {
    const Workspace here;
    here.write("s.yaml", fragile_server);
    const Ran ran = run_explore(here, "s.yaml --jobs 2");
    REQUIRE(ran.status == 1);
    CHECK(values(ran.summary()["runs"], "outcome") == Names{"crash"});
    CHECK_THAT(replay_of(here, ran.run()), has("local: ") && has("127.0.0.1:${PORT}"));
    for (const std::string& place : values(ran.summary()["explore"]["grid"], "place"))
        CHECK_THAT(place, !has("started.txt") && !has("connect"));
    check_replays(here, ran);
}

TEST_CASE("explore takes down the service that the program talks to, and no other") {
    const Workspace here;
    here.write("s.yaml", client);
    const Ran ran = run_explore(here, "s.yaml --jobs 2 --allow hang");
    CHECK(faults_tried(ran).contains("service-down db"));
    CHECK_FALSE(faults_tried(ran).contains("service-down other"));
    const Json summary = ran.summary();
    for (const Json& cell : summary["explore"]["grid"]) {
        if (cell["fault"] != "service-down db") continue;
        CHECK_THAT(cell["place"].get<std::string>(), has("127.0.0.1:${DB}"));
        CHECK(cell["outcome"] != "error");
    }
}

TEST_CASE("a recovery that fails is a finding, and one that succeeds is none") {
    const Workspace here;
    here.write("s.yaml", overwriter);
    const Ran ran = run_explore(here, "s.yaml --jobs 2");
    CHECK(values(ran.summary()["runs"], "outcome").contains("unrecoverable"));
    check_replays(here, ran);

    here.write("safe.yaml", "run: [explored, careful]\nrecover: [true]");
    const Ran safe = run_explore(here, "safe.yaml --jobs 2");
    CHECK(safe.status == 0);
    CHECK(values(safe.summary()["explore"]["grid"], "outcome").contains("recovered"));
}

TEST_CASE("a server that cannot save at its stop, and serves on, is no finding") {
    const Workspace here;
    here.write("s.yaml", R"(
ports: [PORT]
run: [redis-server, --bind, 127.0.0.1, --port, '${PORT}', --save, '3600 1']
ready: {port: '${PORT}'}
workload: redis-cli -p $PORT set a b
)");
    const Ran ran = run_explore(here, "s.yaml --only 'inject=fd-limit path=temp-*'");
    INFO(ran.err);
    CHECK(ran.status == 0);
    CHECK(values(ran.summary()["explore"]["grid"], "outcome") == Names{"hang"});
}

TEST_CASE("reproduce finds an error that only the recovery prints") {
    const Workspace here;
    here.write("s.yaml", overwriter);
    here.write("error.log", "error: state is cut\n");
    const Ran ran = here.shell("faultrun reproduce error.log s.yaml --json --budget 20m");
    INFO(ran.err);
    REQUIRE(ran.status == 0);
    CHECK(ran.run()["outcome"] == "unrecoverable");
}

TEST_CASE("a linked file is a place under its name in the run directory") {
    const Workspace here;
    here.write("data/in.txt", "text\n");
    here.write("s.yaml", "run: [wc, -l, data/in.txt]\nlinks: [data]");
    const Names places = values(run_explore(here, "s.yaml").summary()["explore"]["grid"], "place");
    CHECK(std::ranges::any_of(places, [](auto& it) { return it.starts_with("read data/in.txt"); }));
}

TEST_CASE("shrink keeps for, during and kill_after") {
    const Workspace here;
    const Ran ran = here.scenario(R"(
name: job
run: [sh, -c, 'trap "" TERM; echo a > first; sleep 1']
recover: [sh, -c, 'echo b > out || echo c > out']
faults:
  - {inject: EIO, call: write, path: unused}
  - {inject: cancel, call: write, path: first, kill_after: 50ms, target: group}
  - {inject: ENOSPC, path: out, for: 1h, during: recover}
)");
    REQUIRE(ran.run()["outcome"] == "unrecoverable");
    const Ran shrunk = here.shell("faultrun shrink reports/job --json");
    INFO(shrunk.err);
    REQUIRE(shrunk.status == 0);
    CHECK_THAT(replay_of(here, shrunk.run()), has("kill_after: 50ms") && has("for: 1h") &&
                                                  has("during: recover") && !has("unused"));
}

TEST_CASE("shrink takes one run of nth: each") {
    const Workspace here;
    here.scenario(std::string(overwriter) +
                  "faults: {inject: EIO, call: write, path: state, nth: each}");
    const Ran shrunk = here.shell("faultrun shrink reports/job-nth-2 --json");
    INFO(shrunk.err);
    REQUIRE(shrunk.status == 0);
    CHECK(shrunk.run()["outcome"] == "unrecoverable");
    CHECK_THAT(replay_of(here, shrunk.run()), !has("each"));
}

TEST_CASE("calls marks a server's own address, and the recovery's calls") {
    const Workspace here;
    here.write("s.yaml", std::string(fragile_server) + "recover: true");
    const Ran ran = here.shell("faultrun calls s.yaml");
    const std::size_t recovery = ran.out.find("With `during: recover`");
    REQUIRE(recovery != std::string::npos);
    CHECK_THAT(ran.out.substr(0, recovery), has("local 127.0.0.1:${PORT}") && !has("started.txt"));
    CHECK_THAT(ran.out.substr(recovery), has("started.txt"));
}

}  // namespace faultrun::test
