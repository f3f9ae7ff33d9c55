#include "support/catch.hpp"
#include "support/faultrun.hpp"

using faultrun::test::Ran;
using faultrun::test::Workspace;

namespace {

constexpr const char* two_saves = R"(import os
def save(name):
    os.write(os.open(name, os.O_WRONLY | os.O_CREAT), b'data')
save('first.txt')
save('second.txt')
)";

Ran reproduce(const Workspace& here, const std::string& log) {
    here.write("error.log", log);
    return here.shell(
        "faultrun reproduce error.log --json --budget 20m --file app.py -- /usr/bin/python3 -S "
        "app.py");
}

}  // namespace

TEST_CASE("reproduce finds the fault and the place of a pasted traceback") {
    const Workspace here;
    here.write("app.py", two_saves);
    const auto [error, fault] = GENERATE(table<std::string, std::string>({
        {"[Errno 28] No space left on device", "disk-full"},
        {"[Errno 13] Permission denied", "EACCES"},
    }));
    const Ran ran = reproduce(
        here, R"(50%|##  |Traceback (most recent call last):  File "/srv/app.py", line 5, )"
              R"(in <module>  File "/srv/app.py", line 3, in save OSError: )" +
                  error);
    REQUIRE(ran.status == 0);
    CHECK(ran.run()["faults"][0]["inject"] == fault);
    CHECK(ran.run()["injections"][0]["target"] == "second.txt");
    CHECK(
        here.shell("faultrun " + ran.run()["report"].get<std::string>() + "/replay.yaml").status ==
        0);
}

TEST_CASE("reproduce does not settle for the same error from elsewhere") {
    const Workspace here;
    here.write("app.py", two_saves);
    const Ran ran = reproduce(
        here, "File \"db.py\", line 9, in commit\nOSError: [Errno 28] No space left on device");
    CHECK(ran.status == 1);
    CHECK(ran.summary()["runs"].empty());
}

TEST_CASE("reproduce says when the message needs no fault, and whether the results are whole") {
    const Workspace here;
    here.write("error.log", "worker: Broken pipe\n");
    const auto [check, text] = GENERATE(table<std::string, std::string>({
        {"test -e out", "the results are whole"},
        {"test -s out", "the results are not whole"},
    }));
    here.write("s.yaml",
               "run: 'echo worker: Broken pipe >&2; touch out'\nexpect: {check: " + check + "}");
    const Ran ran = here.shell("faultrun reproduce error.log s.yaml");
    CHECK(ran.status == 0);
    CHECK_THAT(ran.out, has("no fault at all, and " + text));
}

TEST_CASE("without a program, reproduce explains the error and prints a scenario") {
    const Workspace here;
    const Ran ran = here.shell(
        "echo \"OSError: [Errno 107] Transport endpoint is not connected: 'drive/x'\" | faultrun "
        "reproduce -");
    CHECK(ran.status == 0);
    CHECK_THAT(ran.out, has("FUSE mount"));
    CHECK_THAT(ran.out, has("inject: mount-lost\n  path: drive\n"));

    const Ran empty = here.shell("echo step 5 of 9 | faultrun reproduce - -- true");
    CHECK(empty.status == 1);
    CHECK_THAT(empty.out, has("nothing to go on"));
}

TEST_CASE("a near miss is not reproduced, and is shown as the nearest") {
    const Workspace here;
    here.write("app.py", two_saves);
    const Ran ran =
        reproduce(here,
                  "  File \"app.py\", line 9, in <module>\n  File \"app.py\", line 3, in save\n"
                  "OSError: [Errno 28] No space left on device");
    CHECK(ran.status == 1);
    CHECK(ran.summary()["reproduce"]["result"] == "not-reproduced");
    CHECK(ran.summary()["runs"].size() == 1);
    CHECK_THAT(ran.err, has("The nearest gives its error, but not from the same place"));
}

TEST_CASE("reproduce goes on to the flood that the log shows, and to the loss") {
    const Workspace here;
    here.write("app.py", R"(import os, sys
fd = os.open('log', os.O_WRONLY | os.O_CREAT)
for step in range(9):
    try: os.write(fd, b'step\n')
    except OSError as error: print('cannot log:', error, file=sys.stderr)
)");
    const std::string line = "cannot log: [Errno 5] Input/output error\n";
    const Ran ran = reproduce(here, line + line + line + line);
    REQUIRE(ran.summary()["reproduce"]["result"] == "reproduced");
    CHECK(ran.run()["faults"][0]["fired"] >= 3);
    CHECK(ran.run()["outcome"] == "silent-loss");
}

TEST_CASE("a message that comes by itself in only some runs is not blamed on a fault") {
    const Workspace here;
    here.write("error.log", "worker: Broken pipe\n");
    here.write("s.yaml", R"yaml(run: |
  echo >> "$SCENARIO_DIR/runs"
  test "$(wc -l < "$SCENARIO_DIR/runs")" != 6 || echo 'worker: Broken pipe' >&2
)yaml");
    const Ran ran = here.shell("faultrun reproduce error.log s.yaml --json --budget 20m");
    CHECK(ran.status == 0);
    CHECK(ran.summary()["reproduce"]["result"] == "no-fault-needed");
}

TEST_CASE("from a log alone, the explanation and the draft go by the call and the frames") {
    const auto [log, said, draft] = GENERATE(table<std::string, std::string, std::string>({
        {"me@box:~/proj$ python main.py\n  File \"/a/main.py\", line 10, in main\n    "
         "sock.shutdown(1)\n"
         "OSError: [Errno 107] Transport endpoint is not connected\nme@box:~/proj$ ls data/x\n",
         "the socket's connection had already ended",
         "inject: peer-reset\n  call: shutdown\n  stack: main.py:10\n"},
        {"  File \"/a/job.py\", line 4, in go\n    t.start()\nRuntimeError: can't start new thread",
         "a thread or a process could not be started", "call: thread"},
        {"EOFError: Ran out of input", "only the consequence", "recover: true"},
        {"Error: socket hang up\n    at connResetException (node:internal/errors:705:14)",
         "closed the connection", "inject: peer-closed"},
        {"read tcp 10.0.0.1:1->10.0.0.2:2: i/o timeout", "did not come in time",
         "inject: peer-silent"},
        {"W queue_base.cc:277] Skipping cancelled enqueue attempt with queue not closed",
         "not its cause", "inject: cancel"},
        {"  File \"/usr/lib/python3.11/multiprocessing/pool.py\", line 131, in worker\n"
         "BrokenPipeError: [Errno 32] Broken pipe",
         "its parent had already ended", "target: parent"},
    }));
    const Workspace here;
    here.write("error.log", log);
    const Ran ran = here.shell("faultrun reproduce error.log --json");
    CHECK(ran.summary()["reproduce"]["result"] == "explained");
    CHECK_THAT(ran.err, has(said) && has(draft) && has("ignore?") && has("remedy") &&
                            !has("proj") && !has("data/x"));
}
