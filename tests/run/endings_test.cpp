// Programs that do all they can to outlive their timeout.

#include "support/catch.hpp"
#include "support/faultrun.hpp"

using faultrun::test::Json;
using faultrun::test::Ran;
using faultrun::test::Workspace;

namespace {

// Runs s.yaml, whose processes all keep the FIFO `held` open. A write to it fails once all are
// gone.
Ran run_holding(const Workspace& here) {
    Ran ran = here.shell(
        "mkfifo held; exec 3<>held 4>held 3<&-; faultrun s.yaml --json; trap '' PIPE; echo >&4");
    CHECK(ran.status == 1);
    return ran;
}

}  // namespace

TEST_CASE("nothing is left of a program that resists its timeout") {
    const std::string mode =
        GENERATE("flee", "vfork", "stop 20", "sleep 300", "threads 300", "call 4", "spin 4");
    CAPTURE(mode);
    const Workspace here;
    here.write("s.yaml", "timeout: 0.5s\nstdin: held\nrun: unruly " + mode);
    const Json run = run_holding(here).run();
    CHECK(run["exit"].is_null());
    CHECK_THAT(run["outcome"], has("hang") || has("timeout"));
    CHECK_FALSE(run["blocked"].empty());
}

TEST_CASE("nothing is left of a daemon that keeps forking after its starter has ended") {
    const std::string start = "exec 3< \"$SCENARIO_DIR/held\"; unruly flee & sleep 0.2";
    const bool in_setup = GENERATE(false, true);
    const Workspace here;
    here.write("s.yaml", (in_setup ? "run: 'true'\nsetup: " : "run: ") + start);
    const Ran ran = run_holding(here);
    CHECK(ran.run()["outcome"] == (in_setup ? "survived" : "orphans"));
}

TEST_CASE("the checks find no zombie, even where nothing else reaps") {
    const Workspace here;
    here.write("s.yaml", R"(
run: (sleep 1000 & echo $! >> pids; true & echo $! >> pids); sleep 1000 & echo $! >> pids
expect:
  grace: 50ms
  outcome: orphans
  invariant: for pid in $(cat pids); do test ! -e /proc/$pid || exit 1; done
)");
    // 36 is PR_SET_CHILD_SUBREAPER. This process waits for faultrun alone.
    CHECK(
        here.shell("python3 -c 'import ctypes, subprocess; ctypes.CDLL(None).prctl(36, 1, 0, 0, 0);"
                   "exit(subprocess.call([\"faultrun\", \"s.yaml\"]))'")
            .status == 0);
}

TEST_CASE("an orphan that faultrun adopts takes init for its parent") {
    const Workspace here;
    here.write("app.py", R"(import os, time
parent = os.getpid()
if os.fork() == 0:
    while os.getppid() == parent: time.sleep(0.01)
    print(os.getppid())
)");
    CHECK(here.scenario("run: python3 app.py\nfiles: app.py\nexpect: {grace: 1m, outcome: "
                        "survived, check: grep -x 1}")
              .status == 0);
}

TEST_CASE("SIGTERM to the whole group leaves teardown whole, and setup's daemon alive for it") {
    const std::string program = GENERATE("echo > started; exec sleep 1000", "exit 0");
    const Workspace here;
    here.write("s.yaml", "workdir: .\nrun: " + program + R"(
setup: sleep 1000 & echo $! > daemon
teardown: echo > started; read -r go < resume; kill $(cat daemon) && echo whole > result
)");
    // The signal comes while the program runs, if it stays, and again during teardown.
    const Ran ran = here.shell(R"(
mkfifo started resume; exec 3<>started 4<>resume
setsid faultrun s.yaml &
if grep -q 'exec sleep' s.yaml; then read -r go <&3; kill -s TERM -- -$!; fi
read -r go <&3; kill -s TERM -- -$!
echo >&4; wait $!)");
    CHECK(ran.status == 143);
    CHECK(here.read("result") == "whole\n");
}
