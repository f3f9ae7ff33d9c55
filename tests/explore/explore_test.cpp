#include "explore/searches.hpp"

namespace faultrun::test {

TEST_CASE("an unchecked write is a silent loss, with no check given, and it replays") {
    const Workspace here;
    const Ran ran = run_explore(here, "-- explored careless");
    CHECK(ran.status == 1);
    CHECK(values(ran.summary()["runs"], "outcome") == std::set<std::string>{"silent-loss"});
    CHECK(ran.run()["check"]["said"] == "out.txt has 5 lines, and needs 6");
    CHECK_THAT(here.read(ran.run()["report"].get<std::string>() + "/replay.yaml"),
               has("stack: put_footer"));
    CHECK_THAT(here.read("reports/index.html"), has(R"(<a class="dot silent-loss")"));
    check_replays(here, ran);
}

TEST_CASE("a stripped program's failure replays, and its scenario holds no address") {
    const Workspace here;
    REQUIRE(here.shell("strip -o app \"$(command -v explored)\"").status == 0);
    const Ran ran = run_explore(here, "-- ./app careless");
    CHECK(ran.run()["faults"][0]["text"].get<std::string>().ends_with("nth=6"));
    REQUIRE(here.shell("rm app").status == 0);
    check_replays(here, ran);
}

TEST_CASE("a file with a random name is found again") {
    const Workspace here;
    const Ran ran = run_explore(here, "-- explored temporary");
    CHECK(values(ran.summary()["explore"]["grid"], "outcome").count("not-reached") == 0);
    check_replays(here, ran);
}

TEST_CASE("an update in place that never happened is a loss") {
    const Workspace here;
    here.write("s.yaml",
               "run: echo new >tmp && mv tmp data || rm tmp; exit 0\nsetup: echo old >data");
    const Ran ran = run_explore(here, "s.yaml");
    CHECK_THAT(ran.err, has("data was not updated"));
    CHECK_THAT(ran.err, !has("unsure"));
    check_replays(here, ran);
}

TEST_CASE("output that agreed only by chance gives no finding") {
    const Workspace here;
    // The first runs, which are the healthy ones, write more than all later ones.
    here.write("s.yaml", R"yaml(
setup: echo >>"$SCENARIO_DIR/runs"; test "$(wc -l <"$SCENARIO_DIR/runs")" -gt 4 || touch long
run: trap '' PIPE; echo a >&2; echo 1234567890 >out && if test -e long; then echo >>out; fi
)yaml");
    CHECK(run_explore(here, "s.yaml").status == 0);
}

TEST_CASE("thousands of writes from one line cost a handful of runs") {
    const Workspace here;
    const Ran ran = run_explore(here, "-- explored careful");
    CHECK(ran.status == 0);
    CHECK(ran.summary()["runs"].empty());
    CHECK(ran.summary()["explore"]["runs"] < 25);
    CHECK(ran.summary()["explore"]["untested"] == 0);
    // A regular file's write is neither short nor interrupted.
    CHECK(faults_tried(ran) == std::set<std::string>{"EIO", "disk-full", "fd-limit", "mount-lost",
                                                     "power-loss", "stale-handle"});
}

TEST_CASE("a scenario's check decides, and its faults and expectations are ignored") {
    const Workspace here;
    here.write("s.yaml", R"(
run: [explored, careless]
matrix: {N: [1, 2]}
faults: [{inject: EIO, nth: '${N}'}]
expect: {outcome: hang, stderr: never, check: test -s out.txt}
)");
    const Ran ran = run_explore(here, "s.yaml");
    CHECK(ran.status == 0);
    CHECK(values(ran.summary()["explore"]["grid"], "program").size() == 1);
}

TEST_CASE("EINTR is tried only where a handler lets the kernel give it") {
    const Workspace here;
    CHECK(run_explore(here, "-- explored interruptible").run()["faults"][0]["inject"] == "EINTR");
    const Ran ran = run_explore(here, "-- explored restarting");
    CHECK(ran.status == 0);
    CHECK(faults_tried(ran).count("EINTR") == 0);
    CHECK(faults_tried(ran).count("short") == 0);
}

TEST_CASE("inside the program, a pipe's other end goes only by dying") {
    const Workspace here;
    const Ran ran = run_explore(here, "--skip call=spawn -- explored parent");
    CHECK(ran.run()["outcome"] == "hang");
    CHECK(ran.run()["injections"][0]["result"] == "SIGKILL");
    CHECK(faults_tried(ran).count("reader-gone") == 0);
}

TEST_CASE("a wake-up pipe is left alone unless asked for") {
    const Workspace here;
    const Ran ran = run_explore(here, "-- explored self-pipe");
    CHECK(ran.status == 0);
    CHECK_THAT(ran.err, has("--everything"));
    CHECK(run_explore(here, "--everything -- explored self-pipe").run()["outcome"] == "crash");
}

TEST_CASE("a gone reader of stdout is no loss, even for a check that reads it") {
    const Workspace here;
    here.write("s.yaml", "run: trap '' PIPE; echo a; echo b; exit 0\nexpect: {check: grep -q b}");
    CHECK(run_explore(here, "s.yaml").status == 0);
    const Ran ran = run_explore(here, "-- sh -c \"trap '' PIPE; echo a; echo b; exit 0\"");
    CHECK(faults_tried(ran).count("reader-gone") == 1);
    CHECK(ran.status == 0);
}

TEST_CASE("depth 2 finds a bug in the handling of the first fault") {
    const Workspace here;
    here.write("s.yaml",
               "run: [explored, fallback]\nsetup: mkdir spare\n"
               "expect: {check: test -s out.txt || test -s spare/out.txt}");
    const auto fault_counts = [&](const std::string& words) {
        std::set<std::size_t> counts;
        const Json summary = run_explore(here, words).summary();
        for (const Json& run : summary["runs"]) counts.insert(run["faults"].size());
        return counts;
    };
    CHECK(fault_counts("s.yaml").count(2) == 0);
    CHECK(fault_counts("s.yaml --depth 2").count(2) == 1);
}

TEST_CASE("a program that takes its time to give up is not reported") {
    const Ran ran = run_explore(Workspace(), "--jobs 3 -- explored patient");
    CHECK(ran.status == 0);
    CHECK(values(ran.summary()["explore"]["grid"], "outcome") ==
          std::set<std::string>{"clean-failure"});
}

TEST_CASE("allowing crashes accepts only the crashes that name their cause") {
    const Workspace here;
    here.write("save.py", "with open('out.txt', 'w') as out:\n    out.write('x')\n");
    const std::string python = "--file save.py -- /usr/bin/python3 -S save.py";
    CHECK(values(run_explore(here, python).summary()["runs"], "outcome") ==
          std::set<std::string>{"crash"});
    CHECK(run_explore(here, "--allow crash " + python).status == 0);
    CHECK(run_explore(here, "--allow crash -- explored segfault").status == 1);
    CHECK(run_explore(here, "--allow silent-loss -- explored careless").status == 0);
}

TEST_CASE("the worst failure comes first, and a crash that names its cause last") {
    const Workspace here;
    here.write("two.py", R"(import os
os.write(os.open('a', os.O_WRONLY | os.O_CREAT), b'a\n')
try:
    os.write(os.open('b', os.O_WRONLY | os.O_CREAT), b'b\n')
except OSError:
    pass
)");
    const Json runs =
        run_explore(here, "--file two.py -- /usr/bin/python3 -S two.py").summary()["runs"];
    CHECK(runs.front()["outcome"] == "silent-loss");
    CHECK(runs.back()["outcome"] == "crash");
}

TEST_CASE("partitions share the trials and the runs, and miss none") {
    const Workspace here;
    const auto points = [&](const std::string& words) {
        return run_explore(here, words + " -- explored careless")
            .summary()["explore"]["points"]
            .get<int>();
    };
    CHECK(points("--partition 1/2") + points("--partition 2/2 --seed 7") == points(""));

    here.write("s.yaml", "run: 'true'\nmatrix: {N: [1, 2, 3]}");
    const auto names = [&](const std::string& share) {
        return values(here.shell("faultrun s.yaml --json --partition " + share).summary()["runs"],
                      "name");
    };
    CHECK(names("1/2") == std::set<std::string>{"s [N=1]", "s [N=3]"});
    CHECK(names("2/2") == std::set<std::string>{"s [N=2]"});
    CHECK(names("4/4").empty());
}

TEST_CASE("what the budget leaves out is counted and named") {
    const Ran ran = Workspace().shell("faultrun explore --json --budget 1ms -- explored careless");
    CHECK(ran.summary()["explore"]["untested"] == ran.summary()["explore"]["points"]);
    CHECK_THAT(ran.err, has("since the budget ran out"));
}

TEST_CASE("a search that tried nothing is inconclusive, and so is a merge with it") {
    const Workspace here;
    const std::string words = " --allow crash,silent-loss -- explored careless";
    const Ran ran = here.shell("faultrun explore --budget 1ms --partition 1/2 --out p1" + words);
    CHECK(ran.status == 3);
    CHECK_THAT(ran.out, has("tried none") && !has("no failure"));
    CHECK(run_explore(here, "--partition 2/2 --out p2" + words).status == 0);
    CHECK(here.shell("faultrun merge p1 p2 --out both").status == 3);
    CHECK(here.shell("faultrun merge both --out again").status == 3);
    for (const std::string folder : {"p1", "both", "again"}) {
        CHECK_THAT(here.read(folder + "/junit.xml"),
                   has(R"(errors="1")") && has(R"(type="inconclusive")") && has("tried none"));
    }
    // An empty share has left nothing undone.
    CHECK(here.shell("faultrun explore --budget 1ms --partition 77/99999" + words).status == 0);
}

TEST_CASE("a failure that comes only once leaves the search inconclusive") {
    const Workspace here;
    here.write("s.yaml", R"(run: |
  echo x > out || { test -d "$MARK" || { mkdir "$MARK" && kill -SEGV $$; }; exit 1; }
  exit 0
env: {MARK: '${SCENARIO_DIR}/mark'}
)");
    const Ran ran = run_explore(here, "s.yaml --allow silent-loss,orphans");
    CHECK(ran.status == 3);
    CHECK_THAT(here.read("reports/junit.xml"), has("neither confirm nor dismiss"));
}

TEST_CASE("an interruption keeps what was found") {
    const Workspace here;
    // Once a failure is out, each further run waits in its setup.
    here.write("s.yaml",
               "run: [explored, careless]\n"
               "setup: if grep -q found \"$SCENARIO_DIR/log\"; then kill \"$(cat "
               "\"$SCENARIO_DIR/pid\")\"; sleep 600; fi");
    const Ran ran =
        here.shell("sh -c 'echo $$ >pid; exec faultrun explore s.yaml --budget 20m --json 2>log'");
    CHECK(ran.status == 143);
    CHECK(ran.run()["outcome"] == "silent-loss");
    CHECK(ran.summary()["explore"]["untested"] > 0);
}

TEST_CASE("a program that fails by itself is not explored") {
    const Workspace here;
    const Ran ran = run_explore(here, "-- cat missing.txt");
    CHECK(ran.status == 3);
    CHECK_THAT(ran.err, has("does not survive without faults (exit 1)"));
    CHECK(run_explore(here, "-- ./missing").status == 4);
}

TEST_CASE("bad usage of the searching commands names the mistake") {
    const auto [words, text] = GENERATE(table<std::string, std::string>({
        {"explore", "needs a scenario"},
        {"explore s.yaml -- true", "not both"},
        {"explore --file none -- true", "there is no none"},
        {"explore --allow fire -- true", "not 'fire'"},
        {"explore --depth 3 -- true", "from 1 to 2"},
        {"explore --budget soon -- true", "--budget"},
        {"explore --link none -- true", "--link: there is no none"},
        {"explore --only pth=a -- true", "did you mean 'path'"},
        {"explore --only nth=2 -- true", "'nth' is not a selector"},
        {"explore --skip inject=cancle -- true", "--skip:1:8"},
        {"explore --skip 'inject=EIO signal=SIGINT' -- true", "only with inject=cancel"},
        {"explore --known none -- true", "--update-known makes it"},
        {"explore --update-known -- true", "needs --known"},
        {"s.yaml --partition 3/2", "from 1 to 2"},
        {"s.yaml --partition half", "takes I/N"},
        {"shrink .", "no report.json"},
        {"reproduce none.log", "cannot read the log"},
    }));
    const Ran ran = Workspace().shell("faultrun " + words);
    CHECK(ran.status == 2);
    CHECK_THAT(ran.err, has(text));
}

TEST_CASE("shrink cuts many random faults down to the one that matters") {
    const Workspace here;
    const Ran failed = here.scenario(R"(
run: 'for i in $(seq 60); do echo $i > f$i; done 2>/dev/null; exit 0'
seed: 1
faults:
  - {inject: EIO, call: write, kind: file, probability: 0.8}
  - {inject: ENOSPC, path: never}
expect: {check: test -s f20 -a -s f21 -o -s f40}
)");
    REQUIRE(failed.run()["outcome"] == "silent-loss");
    REQUIRE(failed.run()["faults"][0]["fired"] > 40);
    const Ran ran = here.shell("faultrun shrink reports/s --json");
    INFO(ran.err);
    CHECK(ran.status == 0);
    CHECK(ran.run()["outcome"] == "silent-loss");
    CHECK(ran.run()["injections"].size() == 2);
    check_replays(here, ran);
}

TEST_CASE("shrink follows a fault that moves when earlier ones go") {
    const Workspace here;
    // Each line is written until that works, but for the thirtieth.
    const Ran failed = here.scenario(R"(
run: 'for i in $(seq 40); do until echo $i || [ $i = 30 ]; do :; done; done >out 2>/dev/null'
faults:
  - {inject: EIO, path: out, nth: 3, times: 2}
  - {inject: EIO, path: out, nth: 11}
  - {inject: EIO, path: out, nth: 33}
expect: {check: grep -qx 30 out}
)");
    REQUIRE(failed.run()["outcome"] == "silent-loss");
    const Ran ran = here.shell("faultrun shrink reports/s --json");
    REQUIRE(ran.run()["faults"].size() == 1);
    CHECK(ran.run()["faults"][0]["text"] == "EIO path=out nth=30");
}

TEST_CASE("shrink drops the timing that a failure does not need") {
    const Workspace here;
    here.scenario(
        "run: [explored, segfault]\nfaults: [{inject: EIO, call: write, path: out.txt, "
        "nth: last, process: '1', after: {call: open, path: out.txt}}]");
    const Ran ran = here.shell("faultrun shrink reports/s --json");
    CHECK(ran.run()["faults"][0]["text"] == "EIO call=write path=out.txt");
}

TEST_CASE("the naive components' failures are found unaided, and the resilient ones have none") {
    const auto [component, outcome] =
        GENERATE(table<std::string, std::string>({{"logger --steps 30 --deadline-ms 1000", "crash"},
                                                  {"pool --jobs 6", "hang"},
                                                  {"queue --batches 15", "hang"}}));
    const Workspace here;
    const auto outcomes = [&, &words = component](const std::string& design) {
        here.write("s.yaml",
                   "setup: mkdir drive\nrun: faultrun-component " + words + " --design " + design);
        return values(run_explore(here, "s.yaml --jobs 4").summary()["runs"], "outcome");
    };
    CHECK(outcomes("naive").count(outcome) == 1);
    CHECK(outcomes("resilient").empty());
}

TEST_CASE("a client that takes a closed connection for the end loses data") {
    const Workspace here;
    here.write("server.py", R"(import os, socket
server = socket.socket(socket.AF_UNIX)
server.bind('server.sock')
server.listen()
if os.fork() == 0:
    client = server.accept()[0]
    while client.recv(1):
        client.send(b'answer\n')
)");
    here.write("client.py", R"(import socket
with socket.socket(socket.AF_UNIX) as server:
    server.connect('server.sock')
    server.send(b'?')
    print(server.recv(100).decode(), end='')
    try:
        server.send(b'?')
        print(server.recv(100).decode(), end='')
    except ConnectionError:
        pass
)");
    here.write(
        "s.yaml",
        "files: '*.py'\nsetup: /usr/bin/python3 -S server.py\nrun: /usr/bin/python3 -S client.py");
    const Ran ran = run_explore(
        here, "s.yaml --allow crash --only inject=peer-closed --only inject=ECONNREFUSED");
    CHECK(values(ran.summary()["runs"], "outcome") == std::set<std::string>{"silent-loss"});
    CHECK_THAT(ran.err, has("peer-closed at write unix:server.sock"));
    CHECK(faults_tried(ran).count("ECONNREFUSED") == 1);
}

TEST_CASE("a connection inside the program is neither reset nor refused") {
    const Workspace here;
    here.write("both.py", R"(import os, socket
server = socket.create_server(('127.0.0.1', 0))
if os.fork() == 0:
    socket.create_connection(server.getsockname()).send(b'x')
else:
    server.accept()[0].recv(1)
    os.wait()
)");
    const auto faults = faults_tried(here.shell(
        "faultrun explore --json --budget 1ms --file both.py -- /usr/bin/python3 -S both.py"));
    CHECK(faults == std::set<std::string>{"EAGAIN", "SIGINT", "SIGKILL", "SIGTERM", "delay"});
}

TEST_CASE("a secret in the command reaches no finding") {
    const Workspace here;
    const std::string set = "export TOKEN=hunter2-hunter2; ";
    CHECK(
        here.shell(set + "faultrun explore --budget 20m -- explored careless \"$TOKEN\"").status ==
        1);
    CHECK(here.shell("grep -rl hunter2 reports").out.empty());
    CHECK(here.shell(set + "set -- reports/*/; faultrun replay --out again \"$1\"").status == 0);
}

TEST_CASE("trials that could not be made do not pass for a clean search") {
    const Workspace here;
    here.write("w/kept", "");
    here.write("s.yaml", "workdir: w\nsetup: mkdir lock\nrun: echo x >out && rmdir lock");
    CHECK(run_explore(here, "s.yaml --out parts/1 --allow crash,silent-loss").status == 4);
    CHECK(here.shell("faultrun merge parts").status == 4);
}

}  // namespace faultrun::test
