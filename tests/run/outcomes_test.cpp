// Each outcome and verdict, from a real program.

#include "support/catch.hpp"
#include "support/faultrun.hpp"

using faultrun::test::Json;
using faultrun::test::Ran;
using faultrun::test::Workspace;

namespace {

const std::string full = "\nfaults: [{inject: ENOSPC, path: out.txt, times: forever}]\n";

Json run_of(const std::string& yaml) {
    return Workspace().scenario(yaml).run();
}

}  // namespace

TEST_CASE("programs that end") {
    const auto [yaml, findings, status] = GENERATE(table<std::string, std::string, int>({
        {"run: 'true'", R"(["survived"])", 0},
        {"run: exit 3", R"(["clean-failure"])", 0},
        {"run: exit 3\nsuccess: [0, 3]", R"(["survived"])", 0},
        {"run: exit 3\nexpect: {exit: 4}", R"(["clean-failure"])", 1},
        {"run: echo hi\nexpect: {stdout: ^hi$, check: grep -qx hi}", R"(["survived"])", 0},
        {"run: echo hi\nexpect: {stderr: hi}", R"(["survived"])", 1},
        {"run: echo x > out.txt; true" + full + "expect: {check: test -s out.txt}",
         R"(["silent-loss"])", 1},
        {"run: echo x > out.txt" + full + "expect: {check: test -s out.txt}",
         R"(["clean-failure"])", 0},
        {"run: echo x > out.txt" + full + "expect: {invariant: test -s out.txt}",
         R"(["broken-invariant","clean-failure"])", 1},
        {"run: kill -SEGV $$", R"(["crash"])", 1},
        {"run: kill -SEGV $$\nexpect: {outcome: crash, exit: SIGSEGV}", R"(["crash"])", 0},
        {"run: sh -c 'kill -ABRT $$'; exit $?", R"(["crash"])", 1},
        {"run: sh -c 'kill -ABRT $$'; exit 2", R"(["clean-failure"])", 0},
        {"run: python3 -c 'raise OSError(5)'; exit $?", R"(["crash"])", 1},
        {"run: python3 -c 'raise OSError(5)' 2> log; exit $?", R"(["crash"])", 1},
        {"run: python3 -c 'raise OSError(5)'; true", R"(["survived"])", 0},
        {"run: 'echo \"Error: no\" >&2; exit 1'", R"(["clean-failure"])", 0},
        {"run: printf 'Traceback (most recent call last):\\n  File \"a\", line 1\\nOSError\\n' "
         ">&2; exit 1",
         R"(["crash"])", 1},
        {"run: printf 'Traceback (most recent call last):\\n  File \"a\", line 1\\nOSError\\n'; "
         "exit 1",
         R"(["clean-failure"])", 0},
        {"run: [python3, -c, 'import os; exit(os.waitstatus_to_exitcode(os.system(\"kill -SEGV "
         "$$\")))']",
         R"(["crash"])", 1},
        {"run: 'echo \"==7==ERROR: AddressSanitizer: SEGV on unknown address\" >&2; exit 1'",
         R"(["crash"])", 1},
        {"run: [python3, -c, 'raise type(\"E\", (OSError,), {\"__module__\": \"my-tool\"})']",
         R"(["crash"])", 1},
        {"run: echo x\nfaults: [{inject: EPIPE, fd: stdout}]", R"(["clean-failure"])", 0},
        {"run: /bin/echo x; exit $?\nfaults: [{inject: cancel, fd: stdout}]",
         R"(["clean-failure"])", 0},
        {"run: [python3, -uc, 'print(1); print(2)']\nfaults: [{inject: cancel, signal: INT, fd: "
         "stdout}]",
         R"(["clean-failure"])", 0},
        {"run: sleep 1000 &\nexpect: {grace: 50ms}", R"(["orphans","survived"])", 1},
        {"run: (sleep 0.1; echo late) &\nexpect: {grace: 1m, stdout: late}", R"(["survived"])", 0},
    }));
    CAPTURE(yaml);
    const Ran ran = Workspace().scenario(yaml);
    CHECK(ran.run()["findings"] == Json::parse(findings));
    CHECK(ran.status == status);
}

TEST_CASE("an uncaught exception is recorded") {
    const Json run =
        run_of("run: [python3, -c, 'open(\"out.txt\", \"wb\", 0).write(b\"x\")']" + full);
    CHECK(run["outcome"] == "crash");
    CHECK(run["exit"] == Json{{"code", 1}});
    CHECK(run["exceptions"][0]["process"] == "1");
    CHECK(run["exceptions"][0]["type"] == "OSError");
    CHECK(run["exceptions"][0]["message"] == "[Errno 28] No space left on device");
}

TEST_CASE("a deadlock is proven without a timeout, and each wait is named") {
    const Json mutex = run_of("run: stuck mutex\ntimeout: forever");
    CHECK(mutex["outcome"] == "hang");
    CHECK(mutex["exit"].is_null());
    CHECK(mutex["blocked"][0]["waits_for"] == "thread 1:2 to end");
    CHECK(mutex["blocked"][1]["waits_for"] == "a mutex that thread 1:1 holds");
    CHECK(mutex["blocked"][1]["stack"][0]["function"] == "take_lock");

    const Json pipe = run_of("run: stuck pipe\ntimeout: forever");
    CHECK(pipe["blocked"][0]["waits_for"] == "child process 1.1");
    CHECK_THAT(pipe["blocked"][1]["waits_for"], has("write end is held by processes 1, 1.1"));
    CHECK(pipe["signature"] != mutex["signature"]);

    CHECK(run_of("run: stuck socket\ntimeout: forever")["deadlock"] == true);
}

TEST_CASE("a wait that a timer or an outsider will end is no deadlock") {
    const Workspace here;
    here.write(
        "timers.yaml",
        "run: [stuck, '${HOW}']\nmatrix: {HOW: [alarm, posix-timer, socket-timeout, timerfd]}");
    here.write("sleep.yaml", "run: sleep 1");
    here.write("fifo.yaml", "setup: mkfifo in; (exec 3>in; sleep 1; echo >&3) &\nrun: cat in");
    here.write("signal.yaml", R"yaml(
setup: mkfifo pid; (read -r pid < pid; sleep 1; kill -USR1 "$pid") &
run: [python3, -c, "import os, signal, sys, threading; signal.signal(signal.SIGUSR1, lambda *_: sys.exit()); print(os.getpid(), file=open('pid', 'w'), flush=True); threading.Event().wait()"]
)yaml");
    here.write("helper.yaml", R"yaml(
setup: mkfifo pid; (read -r pid < pid; exec 3> /proc/$pid/fd/4; sleep 1; echo >&3) &
run: [python3, -c, "import os; r, w = os.pipe(); print(os.getpid(), file=open('pid', 'w'), flush=True); os.read(r, 1)"]
)yaml");
    here.write("delay.yaml", "run: echo x\nfaults: [{inject: delay, for: 1s, fd: stdout}]");
    const Json runs = here.shell("faultrun . --json --jobs 9").summary()["runs"];
    REQUIRE(runs.size() == 9);
    for (const Json& run : runs) {
        CAPTURE(run["name"]);
        CHECK(run["outcome"] == "survived");
    }
}

TEST_CASE("at the timeout, a program that only polls hangs") {
    const Json run = run_of("run: stuck polling\ntimeout: 2s");
    CHECK(run["outcome"] == "hang");
    CHECK(run["deadlock"] == false);
}

TEST_CASE("at the timeout, a program that has stopped itself hangs") {
    const Json run = run_of("run: kill -STOP $$\ntimeout: 2s");
    CHECK(run["outcome"] == "hang");
    CHECK_THAT(run["blocked"][0]["waits_for"], has("SIGCONT"));
}

TEST_CASE("at the timeout, repeating a failing call is a busy loop") {
    const Json run =
        run_of("run: until echo x > out.txt; do :; done 2>/dev/null\ntimeout: 2s" + full);
    CHECK(run["outcome"] == "busy-loop");
    CHECK(run["verdict"] == "fail");
}

TEST_CASE("at the timeout, burning CPU is a busy loop only beside a quick baseline") {
    CHECK(run_of("run: echo x > out.txt || stuck spinning\ntimeout: 2s" + full)["outcome"] ==
          "busy-loop");
    const Ran alone = Workspace().scenario("run: stuck spinning\ntimeout: 1s");
    CHECK(alone.run()["outcome"] == "timeout");
    CHECK(alone.status == 3);
}

TEST_CASE("at the timeout, slow progress is inconclusive") {
    const Json run = run_of("run: while :; do echo step; sleep 0.05; done\ntimeout: 2s");
    CHECK(run["outcome"] == "timeout");
    CHECK(run["verdict"] == "inconclusive");
}

TEST_CASE("a program that fails without faults too is inconclusive") {
    const Workspace here;
    const std::string yaml = "run: echo x > out.txt; kill -SEGV $$" + full;
    const Ran ran = here.scenario(yaml);
    CHECK(ran.status == 3);
    CHECK_THAT(ran.err, has("without faults: crash"));
    CHECK(here.scenario(yaml + "baseline: false").status == 1);
}

TEST_CASE("a fault that never fires is no pass, and the nearest calls are shown") {
    const auto [fault, said] = GENERATE(table<std::string, std::string>({
        {"{inject: ENOSPC, path: out.text}", "2 x write on out.txt"},
        {"{inject: EIO, call: sync, path: out.txt}", "2 x write on out.txt"},
        {"{inject: ENOSPC, path: out.txt, nth: 3}", "only 2 calls matched, and nth is 3"},
        {"{inject: EPIPE, kind: pipe}", "only `fd: stdout` selects"},
        {"{inject: ENOSPC, after: {output: never}}", "`after` was never met"},
    }));
    const Ran ran = Workspace().scenario(
        "run: echo a > out.txt; echo b >> out.txt; echo done\nfaults: [" + fault + "]");
    CHECK(ran.status == 3);
    CHECK(ran.run()["faults"][0]["fired"] == 0);
    CHECK_THAT(ran.err, has(said));
}

TEST_CASE("a run that cannot be made is an error that names the cause") {
    const auto [yaml, said] = GENERATE(table<std::string, std::string>({
        {"run: [no-such-program]", "cannot find the program 'no-such-program'"},
        {"run: no-such-program \"$HOME\"", "cannot find the program 'no-such-program'"},
        {"run: ./s.yaml", "not executable"},
        {"run: ./app\nsetup: printf '#!/no/such\\n' > app; chmod +x app", "interpreter"},
        {"run: 'true'\nbuild: echo it broke; exit 2", "it broke"},
        {"run: 'true'\nsetup: exit 5", "setup failed: exit 5"},
        {"run: cat\nstdin: missing.txt", "missing.txt"},
    }));
    const Ran ran = Workspace().scenario(yaml);
    CHECK(ran.status == 4);
    CHECK(ran.run()["verdict"] == "error");
    CHECK_THAT(ran.err, has(said));
}
