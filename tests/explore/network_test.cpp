// explore's trials of silence, lost replies, peers that are down and clients that stall.

#include "explore/searches.hpp"
#include "judge/trial.hpp"
#include "model/fault_traits.hpp"

namespace faultrun::test {

namespace {

// It serves one client at a time, and counts each request as it answers it.
constexpr const char* counter = R"(import socket, sys
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
while True:
    with listener.accept()[0] as client:
        try:
            if client.recv(1):
                with open("count", "a") as file: file.write("x")
                client.send(b"y")
        except OSError: pass
)";

// It tries again until it has an answer.
constexpr const char* retrier = R"(import socket, sys, time
while True:
    try:
        with socket.create_connection(("127.0.0.1", int(sys.argv[1])), 0.5) as server:
            if server.send(b"x") and server.recv(1): break
    except OSError: time.sleep(0.1)
)";

Names outcomes_of(const Ran& ran, const std::string& fault) {
    Json cells = ran.summary()["explore"]["grid"];
    std::erase_if(cells.get_ref<Json::array_t&>(), [&](auto& it) { return it["fault"] != fault; });
    return values(cells, "outcome");
}

}  // namespace

TEST_CASE("explore finds a request that is repeated after its reply was lost, and no hang") {
    const Workspace here;
    here.write("counter.py", counter);
    here.write("retrier.py", retrier);
    here.write("s.yaml", R"(
ports: [DB]
files: [counter.py, retrier.py]
services: {db: {run: /usr/bin/python3 -SB counter.py $DB, ready: {port: '${DB}'}}}
run: [/usr/bin/python3, -SB, retrier.py, '${DB}']
expect: {check: 'test `cat count` = x'}
)");
    const Ran ran = run_explore(here, "s.yaml --jobs 4");
    CHECK(outcomes_of(ran, "reply lost") == Names{"silent-loss"});
    CHECK(outcomes_of(ran, "peer-silent in") == Names{"silent-loss"});
    CHECK(values(ran.summary()["runs"], "outcome") == Names{"silent-loss"});
}

TEST_CASE("explore finds a wait without a timeout, and takes down a peer that is no service") {
    const Workspace here;
    here.write("s.yaml", R"(
ports: [DB]
setup: served serve $DB & until served ask $DB; do sleep 0.01; done
run: [served, ask, '${DB}']
)");
    const Ran ran = run_explore(here, "s.yaml --jobs 4");
    CHECK(outcomes_of(ran, "peer-down").contains("clean-failure"));
    CHECK(values(ran.summary()["runs"], "outcome") == Names{"hang"});
    CHECK_THAT(replay_of(here, ran.run()), has("peer-silent"));
}

TEST_CASE("a client that stalls is a finding only if the server keeps others waiting") {
    using namespace judge;
    TrialRun run;
    run.scenario.workload = "ask";
    run.scenario.faults = {default_fault(PeerSilent{})};
    run.seen.workload.emplace();
    run.seen.faults = {{.fired = 1, .began_on_client = true}};
    run.judgement.findings = {Outcome::hang};
    const TrialRun baseline;
    const FailureClassifier classifier(baseline, {});
    CHECK_FALSE(classifier.failure_of(run));

    SECTION("others wait") {
        const AwaitedFile client{.silence = Silence{.holds_up_others = true}};
        run.seen.program().blocked = {{.wait = {.files = {client}}}};
    }
    SECTION("the silent peer is no client") {
        run.seen.faults[0].began_on_client = false;
    }
    CHECK(classifier.failure_of(run));
}

}  // namespace faultrun::test
