// Which states are tried, what each one gets, and how they are judged and shared out.

#include <unistd.h>

#include "power/support.hpp"
#include "support/skip.hpp"

namespace faultrun::test {

namespace {

constexpr const char* three_saves = R"(
for n in b'123':
    f = open('d/f', O_WRONLY); write(f, bytes([n]) * 3); fsync(f); write(1, bytes([n])))";

constexpr const char* unsynced_rename = R"(
run: for n in 1 2; do cat f > t; mv t f; echo $n; done
setup: seq 3000 > f
faults: [{inject: power-loss}]
expect: {outcome: broken-invariant, invariant: test -s f})";

}  // namespace

TEST_CASE("each state's checks read what had been printed by then") {
    const CutResult result = cut({three_saves, "cat; echo; cat d/f", {}});
    CHECK(result.states == States{"old", "111", "1 111", "1 222", "12 222", "12 333", "123 333"});
    CHECK(result.run.at("states") == Json{{"tried", 7}, {"failed", 0}, {"untested", 0}});
    CHECK(result.run.at("headline") == "clean-failure (7 states)");
}

TEST_CASE("timing keys pick one moment, at which the program is killed") {
    const CutResult at_call =
        cut({three_saves, "cat; echo; cat d/f", {{"call", "sync"}, {"nth", 2}}});
    CHECK(at_call.states == States{"1 111", "1 222"});
    CHECK(at_call.run.at("exit").at("signal") == "SIGKILL");
    CHECK(at_call.run.at("outcome") == "clean-failure");
    CHECK(cut({"write(open('d/f', O_WRONLY), b'new'); fork(); libc.pause()",
               "cat d/f",
               {{"after", {{"call", "write"}, {"path", "d"}}}}})
              .states == States{"old", "new"});
}

TEST_CASE("what is outside the disk is as it was at the cut") {
    CHECK(cut({"write(open('d/f', O_WRONLY | O_DSYNC), b'new'); write(open('ack', O_CREAT | "
               "O_WRONLY), b'!')",
               "cat d/f ack",
               {}})
              .states == States{"old", "new", "new!"});
}

TEST_CASE("no state sees what the checks did to the one before") {
    const CutResult result = cut(
        {.python = three_saves,
         .look = "cat d/a/b/c d/ro/x d/h; ls d; stat -c %a d/ro; readlink d/s; echo more >> d/h2; "
                 "rm d/s; "
                 "chmod 700 d/ro; rm d/ro/x; mv d/a d/z; ln -s $SCENARIO_DIR/mine d/a; touch d/new",
         .fault = {},
         .setup = "mkdir -p d/a/b d/ro $SCENARIO_DIR/mine/b && printf c > d/a/b/c && printf x > "
                  "d/ro/x && "
                  "chmod 500 d/ro && printf h > d/h && ln d/h d/h2 && ln -s f d/s"});
    CHECK(result.states == States{"cxha f h h2 ro s 500 f"});
    CHECK(result.run.at("states").at("tried") == 7);
}

TEST_CASE("states beyond the limit are counted, and do not change the verdict") {
    const Json run = cut({three_saves, "true", {{"states", 2}}}).run;
    CHECK(run.at("verdict") == "pass");
    CHECK(run.at("states").at("tried") == 2);
    CHECK(run.at("states").at("untested") >= 5);
    CHECK_THAT(run.at("headline"), Catch::Matchers::EndsWith(" untested)"));
}

TEST_CASE("without a recovery, the check is due only after the end") {
    const Workspace here;
    const std::string rest = "\nfaults: [{inject: power-loss}]\nexpect: {check: test -s f}";
    CHECK(here.scenario("run: echo x > f; sync f" + rest).run().at("outcome") == "clean-failure");
    const Json run = here.scenario("run: echo x > f" + rest).run();
    CHECK(run.at("outcome") == "silent-loss");
    CHECK_THAT(section(run, "advice"), has("before the program exits"));
}

TEST_CASE("checks that pass on an empty disk get a note, unless there is no baseline") {
    const Workspace here;
    const auto notes = [&](const std::string& more) {
        return section(here.scenario("run: echo x > g\nsetup: echo x > f\n" + more).run(), "note");
    };
    const std::string fault = "faults: [{inject: power-loss}]\n";
    CHECK_THAT(notes(fault + "expect: {invariant: 'true'}"), has("test nothing"));
    CHECK(notes(fault + "expect: {invariant: 'true'}\nbaseline: false").empty());
    CHECK(notes(fault + "expect: {invariant: test -s f}").empty());
}

TEST_CASE("a path on which nothing changes makes the run inconclusive") {
    const Ran ran =
        Workspace().scenario("run: echo x > data\nfaults: [{inject: power-loss, path: dota}]");
    CHECK(ran.status == 3);
    CHECK_THAT(section(ran.run(), "unfired"), has("the nearest path is data"));
}

TEST_CASE("jobs try the same states, each at the path that the program knew") {
    const std::string python = std::string(
        "write(open('cwd', O_CREAT | O_WRONLY), getcwdb())\n"
        "for n in range(9): write(open(f'd/{n}', O_CREAT | O_WRONLY), b'x')");
    CutProgram program{python, "test \"$(cat cwd)\" = \"$(pwd -P)\" && ls d && cat d/*"};
    const CutResult alone = cut(program);
    program.options = "--jobs 3";
    const CutResult shared = cut(program);
    CHECK(alone.states.size() > 15);
    CHECK(!alone.states.contains(""));
    CHECK(shared.states == alone.states);
    CHECK(shared.run.at("states") == alone.run.at("states"));
}

TEST_CASE("partitions share the states out, and merge adds them up") {
    const Workspace here;
    const Json whole = here.scenario(unsynced_rename).run();
    here.shell("for n in 1 2 3; do faultrun s.yaml --partition $n/3 --out part$n; done");
    const Json part = Json::parse(here.read("part2/summary.json")).at("runs").at(0);
    CHECK(part.at("states").at("tried") < whole.at("states").at("tried"));
    const Ran merged = here.shell("faultrun merge part1 part2 part3 --out all --json");
    CHECK(merged.status == 0);
    REQUIRE(merged.summary().at("runs").size() == 1);
    CHECK(merged.run().at("headline") == whole.at("headline"));
}

TEST_CASE("a partition that lacks the expected failure is inconclusive") {
    const Workspace here;
    const Ran ran = here.scenario(R"(
run: echo x > f; sync f
faults: [{inject: power-loss}]
expect: {outcome: broken-invariant, invariant: 'true'})",
                                  "--partition 1/2");
    CHECK(ran.status == 3);
}

TEST_CASE("a server is cut from its ready on, and its workload's files stay") {
    const Workspace here;
    here.write("server.py", R"(
import os, socket
open('d/early', 'w').close()
log = os.open('d/log', os.O_CREAT | os.O_WRONLY | os.O_APPEND)
os.fsync(log)
listener = socket.create_server(('127.0.0.1', int(os.environ['PORT'])))
while True:
    client = listener.accept()[0]
    os.write(log, client.recv(9))
    if os.environ['SYNC'] == 'yes': os.fsync(log)
    client.close())");
    here.write("client.py", R"(
import os, socket
open('d/from-workload', 'w').close()
for word in 'a', 'b':
    client = socket.create_connection(('127.0.0.1', int(os.environ['PORT'])))
    client.send(word.encode()); client.recv(1); print(word, flush=True))");
    const std::string timing = GENERATE("", ", after: {output: b}");
    const Json runs = here.scenario(R"(
matrix: {SYNC: ['yes', 'no']}
ports: [PORT]
run: )" PYTHON R"( server.py
ready: {port: '${PORT}'}
workload: )" PYTHON R"( client.py; sleep 0.2
files: [server.py, client.py]
setup: mkdir d
baseline: false
recover: true
faults: [{inject: power-loss, path: d)" +
                                        timing + R"(}]
expect:
  invariant: test -e d/from-workload
  check: for word in $(cat); do grep -q $word d/log || exit; done)",
                                    "--jobs 2")
                          .summary()
                          .at("runs");
    CHECK(runs.at(0).at("outcome") == "recovered");
    CHECK(runs.at(0).at("verdict") == "pass");
    CHECK(runs.at(1).at("outcome") == "silent-loss");
    CHECK_THAT(section(runs.at(1), "advice"), has("sync d/log before the server answers"));
}

TEST_CASE("a service keeps its files through all the states") {
    const Workspace here;
    const Json run = here.scenario(R"(
services:
  writer:
    run: exec 3> service.log; echo ready; while :; do echo line >&3; sleep 0.01; done
    ready: {output: ready}
run: seq 3000 > f
faults: [{inject: power-loss}]
baseline: false
expect:
  invariant: n=$(wc -l < service.log); for i in $(seq 500); do test $(wc -l < service.log) -gt $n && exit; sleep 0.01; done; false)")
                         .run();
    CHECK(run.at("verdict") == "pass");
    CHECK(run.at("states").at("tried") > 3);
}

TEST_CASE("nothing outside the run directory is rolled back") {
    const Workspace here;
    const auto [yaml, complaint] = GENERATE(table<std::string, std::string>({
        {"workdir: .\nfaults: [{inject: power-loss}]", "cannot go with 'workdir'"},
        {"workdir: .\nfaults: [{inject: writeback-failed}]", "cannot go with 'workdir'"},
        {"faults: [{inject: power-loss, path: '${SCENARIO_DIR}/mine'}]",
         "outside the run directory"},
        {"faults: [{inject: power-loss, path: a/../..}]", "outside the run directory"},
        {"links: [mine]\nfaults: [{inject: power-loss, path: mine}]",
         "leads out of the run directory"},
    }));
    here.write("mine/f", "kept");
    here.write("s.yaml", "run: echo lost > $SCENARIO_DIR/mine/f\n" + yaml);
    const Ran ran = here.shell("faultrun s.yaml 2>&1");
    CHECK_THAT(ran.out, has(complaint));
    CHECK(here.read("mine/f") == "kept");
}

TEST_CASE("a power cut that cannot be is refused") {
    const auto [yaml, complaint] = GENERATE(table<std::string, std::string>({
        {"faults: [{inject: power-loss}, {inject: power-loss}]", "only once"},
        {"faults: [{inject: power-loss, model: ext4}]", "unknown model"},
        {"faults: [{inject: power-loss, states: 0}]", "'0'"},
        {"faults: [{inject: power-loss, state: seven}]", "no state of the disk"},
        {"faults: [{inject: power-loss, for: 1s}]", "cannot be undone"},
        {"faults: [{inject: power-loss, after: exit, nth: 2}]", "no call comes after the exit"},
        {"faults: [{inject: EIO, after: exit}]", "goes with power-loss"},
        {"faults: [{inject: writeback-failed, call: write}]", "happens to a sync"},
        {"recover: true\nfaults: [{inject: power-loss, during: recover}]",
         "cannot hit the recovery"},
        {"workload: 'true'\nfaults: [{inject: power-loss}]", "needs 'recover'"},
    }));
    const Ran ran = Workspace().scenario("run: 'true'\n" + yaml);
    CHECK(ran.status == 2);
    CHECK_THAT(ran.err, has(complaint) && has("s.yaml:"));
}

TEST_CASE("the caller's directory is not rolled back with --inject") {
    const Ran ran = Workspace().shell("faultrun --inject power-loss -- true");
    CHECK(ran.status == 2);
    CHECK_THAT(ran.err, has("write a scenario"));
}

TEST_CASE("a user who is not root gets the same states") {
    if (::geteuid() != 0) skip("the other tests have run as such a user");
    const Workspace here;
    here.write("s.yaml", R"(
run: mkdir ro; seq 3000 > ro/f; chmod 0 ro/f; chmod 500 ro
baseline: false
faults: [{inject: power-loss}]
expect: {invariant: 'chmod -R u+rwx . && rm -rf ro'})");
    const Json as_root = here.shell("faultrun s.yaml --json --out root").run();
    const Ran ran = here.shell(
        "chmod 777 . && cp $(command -v faultrun) . && "
        "setpriv --reuid 65534 --regid 65534 --clear-groups ./faultrun s.yaml --json --jobs 2");
    INFO(ran.err);
    CHECK(ran.status == 0);
    CHECK(ran.run().at("states") == as_root.at("states"));
}

}  // namespace faultrun::test
