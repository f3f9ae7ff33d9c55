// What surrounds the program: its directory, streams, environment and shell steps.

#include "run/steps/command.hpp"
#include "support/catch.hpp"
#include "support/faultrun.hpp"

using faultrun::run::as_simple_command;
using faultrun::test::Json;
using faultrun::test::Ran;
using faultrun::test::Workspace;

TEST_CASE("the steps run in order, with one build and one baseline for all repeats") {
    const Workspace here;
    const Ran ran = here.scenario(R"(
env: {LOG: '${SCENARIO_DIR}/log'}
build: echo build >> "$LOG"; touch built
setup: test -e built && test ! -e out.txt && echo setup >> "$LOG"
run: echo run >> "$LOG"; echo x > out.txt
teardown: echo teardown >> "$LOG"
faults: [{inject: ENOSPC, path: out.txt}]
expect: {check: echo check >> "$LOG"}
)",
                                  "--repeat 2");
    CHECK(ran.status == 0);
    const std::string one = "setup\nrun\ncheck\nteardown\n";
    CHECK(here.read("log") == "build\n" + one + one + one);
}

TEST_CASE("what setup starts serves the run and the checks, and is then ended") {
    const Workspace here;
    const Ran ran = here.scenario(R"(
setup: setsid sleep 1000 & echo $! > "$SCENARIO_DIR/pid"
run: 'true'
expect: {outcome: survived, check: kill -0 $(cat "$SCENARIO_DIR/pid")}
)");
    CHECK(ran.status == 0);
    CHECK(here.shell("kill -0 $(cat pid)").status != 0);
}

TEST_CASE("files are copied, the run's directory is removed, unless it is to be kept") {
    const Workspace here;
    here.write("data/in.txt", "input\n");
    here.write("s.yaml",
               "run: cat data/in.txt; mkdir -p a/b; ln -s \"$SCENARIO_DIR/data\" a/link; chmod 0 "
               "a; rm data/in.txt\nfiles: [data]");
    CHECK(
        here.shell(
                "chmod a-w data/in.txt; mkdir t; TMPDIR=$PWD/t faultrun s.yaml >/dev/null; ls -A t")
            .out.empty());
    CHECK(here.read("reports/s/stdout.txt") == "input\n");
    CHECK(here.read("data/in.txt") == "input\n");

    const Ran kept = here.shell("TMPDIR=$PWD/t faultrun s.yaml --keep --json");
    const std::string directory = kept.run()["ran_in"];
    CHECK_THAT(kept.err, has(directory));
    CHECK(std::filesystem::exists(directory + "/data"));
}

TEST_CASE("runs in one workdir take turns, and nothing in it is deleted") {
    const Workspace here;
    here.write("work/mine.txt", "mine");
    const Ran ran = here.scenario(
        "workdir: work\nrun: mkdir lock && sleep 0.05 && rmdir lock\nexpect: {outcome: survived}",
        "--repeat 4 --jobs 4");
    CHECK(ran.status == 0);
    CHECK(here.read("work/mine.txt") == "mine");
}

TEST_CASE("streams can be real files") {
    const Workspace here;
    here.write("in.txt", "from a file\n");
    const Ran ran = here.scenario(R"(
run: test -f /dev/stdout && cat && echo both >&2
stdin: in.txt
stdout: logs/all.txt
stderr: logs/all.txt
expect: {outcome: survived, stdout: both, check: test $(wc -l < logs/all.txt) = 2}
)");
    CHECK(ran.status == 0);
    CHECK(here.read("reports/s/stdout.txt") == "from a file\nboth\n");
}

TEST_CASE("all output is captured, whatever its bytes") {
    const Workspace here;
    const Ran ran =
        here.scenario("run: head -c 3000000 /dev/zero; printf '\\377end'\nexpect: {stdout: end$}");
    CHECK(ran.status == 0);
    CHECK(here.read("reports/s/stdout.txt") == std::string(3000000, '\0') + "\377end");
}

TEST_CASE("a simple command leaves no shell between faultrun and the program") {
    const std::string command =
        GENERATE("family write", "family \"$WHAT\"", "A=1 family write 2>&1", "./beside write");
    CAPTURE(command);
    const Workspace here;
    here.shell("cp \"$(command -v family)\" beside");
    const Ran ran = here.scenario(
        "env: {WHAT: write}\nfaults: [{inject: ENOSPC, path: out.txt}]\nrun: " + command);
    CHECK(ran.run()["injections"][0]["process"] == "1");
}

TEST_CASE("what is a simple command") {
    CHECK(as_simple_command("app 'a b' \"c;d\" e=f\n")->argv ==
          std::vector<std::string>{"app", "a b", "c;d", "e=f"});
    CHECK_FALSE(as_simple_command("app *.txt")->argv);
    CHECK_FALSE(as_simple_command("\"$APP\" x")->name);
    for (const char* compound : {"a; b", "a | b", "a && b", "a &", "a\nb", "(a)", "a $(b)",
                                 "a \"`b`\"", "exit 3", "! a", "A=1", "a 'open", ""}) {
        CAPTURE(compound);
        CHECK_FALSE(as_simple_command(compound));
    }
}

TEST_CASE("a matrix value that nothing names gives each run a build of its own") {
    const Workspace here;
    here.write("make.sh", "echo \"$FLAVOUR\" >built; echo >>\"$SCENARIO_DIR/builds\"");
    const Ran ran = here.scenario(R"(
matrix: {FLAVOUR: [a, b], N: [1, 2]}
build: sh "$SCENARIO_DIR/make.sh"
run: [sh, -c, 'cat built', '${N}']
expect: {check: grep -x "$FLAVOUR"}
)");
    CHECK(ran.status == 0);
    CHECK(here.read("builds") == "\n\n");
}

TEST_CASE("each run in a workdir meets its own build") {
    const std::string jobs = GENERATE("1", "3");
    const Workspace here;
    here.write("w/built", "");
    const Ran ran = here.scenario(R"(
workdir: w
matrix: {N: [1, 2], FLAVOUR: [a, b]}
build: echo $FLAVOUR >built
run: [sh, -c, 'cat built', '${N}']
expect: {check: grep -x "$FLAVOUR"}
)",
                                  "--jobs " + jobs);
    CHECK(ran.status == 0);
}

TEST_CASE("a run's copy of a folder has its mode") {
    const Workspace here;
    here.scenario("build: mkdir -m 700 data\nrun: stat -c %a data");
    CHECK(here.read("reports/s/stdout.txt") == "700\n");
}

TEST_CASE("PATH's order holds when it has faultrun's folder") {
    const Workspace here;
    here.write("installed/tool", "#!/bin/sh\necho installed");
    here.write("venv/tool", "#!/bin/sh\necho venv");
    here.write("s.yaml", "run: [tool]");
    const std::string run = " installed/faultrun s.yaml >/dev/null; cat reports/s/stdout.txt";
    here.shell("chmod +x */tool; cp \"$(command -v faultrun)\" installed");
    CHECK(here.shell("PATH=$PWD/venv:$PWD/installed:$PATH" + run).out == "venv\n");
    CHECK(here.shell("PATH=$PWD/venv:$PATH" + run).out == "installed\n");
}

TEST_CASE("text cannot be expected of a stream that goes to a device") {
    const Ran ran =
        Workspace().scenario("run: echo done\nstdout: /dev/null\nexpect: {stdout: done}");
    CHECK(ran.status == 4);
    CHECK_THAT(ran.err, has("expect.stdout cannot be checked"));
}

TEST_CASE("a teardown that cannot start changes no verdict") {
    const Ran ran = Workspace().scenario("run: rmdir \"$PWD\"\nteardown: 'true'");
    CHECK(ran.status == 0);
    CHECK_THAT(ran.err, has("teardown"));
}
