#include <unistd.h>

#include <csignal>
#include <set>

#include "support/catch.hpp"
#include "support/faultrun.hpp"
#include "support/skip.hpp"

using faultrun::test::Json;
using faultrun::test::Ran;
using faultrun::test::skip;
using faultrun::test::Workspace;

namespace {

// Stops at every call that a fault could hit, and hits none.
const std::string armed = "--inject 'EIO call=read,write,open,close,wait,spawn nth=100000000'";
const std::string barely_armed = "--inject 'EIO call=truncate'";

Json report(const Workspace& here) {
    return Json::parse(here.read("reports/summary.json"))["runs"][0];
}

void check_same_as_alone(const std::string& command, const std::string& expected) {
    const Workspace here;
    REQUIRE(here.shell(command).out == expected);
    for (const std::string& faults : {armed, barely_armed}) {
        CAPTURE(faults);
        CHECK(here.shell(std::string("faultrun ").append(faults).append(" -- ").append(command))
                  .out == expected);
        CHECK(report(here)["exit"] == Json{{"code", 0}});
    }
}

}  // namespace

TEST_CASE("an ignored signal neither ends a wait nor cuts a transfer") {
    check_same_as_alone(
        "ignored_signals",
        "epoll_wait: 0\nepoll_pwait: 0\nsigtimedwait: EAGAIN\nrecv: EAGAIN\npoll: 0\n"
        "nanosleep: 0\nwrite: 1048576\nwritev: 1048576\nsendmsg: 1048576\n"
        "recv all: 1048576\nrecv a datagram: 3\n");
}

TEST_CASE("a fast timer gives no false EINTR") {
    check_same_as_alone("timer_storm", "failed: 0\n");
}

TEST_CASE("job control works as it does alone") {
    check_same_as_alone("job_control", "stopped by: 19\ncontinued: 1\nexit: 7\n");
}

TEST_CASE("a restarted call counts once, and a call made again counts again") {
    const auto [how, calls] = GENERATE(
        table<std::string, int>({{"restart", 1}, {"ignored", 1}, {"stopped", 1}, {"eintr", 4}}));
    CAPTURE(how);
    const Workspace here;
    const Ran ran =
        here.shell("faultrun --inject 'EIO call=read fd=50 nth=9' -- interrupted_read " + how);
    CHECK(ran.out == "calls: " + std::to_string(calls) + '\n');
    CHECK(report(here)["faults"][0]["matched"] == calls);
}

TEST_CASE("a sleeping call goes on as it was after an event has run calls in its thread") {
    const auto [how, result] = GENERATE(table<std::string, std::string>(
        {{"read", "3"}, {"write", "1048576"}, {"sleep", "EINTR"}, {"pause", "EINTR"}}));
    const std::string signal =
        how == "pause" ? "--inject 'cancel signal=USR1 target=root call=write fd=50' " : "";
    CHECK(Workspace()
              .shell("faultrun --inject 'reader-gone fd=50' " + signal + "-- bystander " + how)
              .out == "the child's write: EPIPE\n" + how + ": " + result + '\n');
}

TEST_CASE("children are named by lineage, however fast they come, in a static program too") {
    const std::string program = GENERATE("family", "family_static");
    const Workspace here;
    here.shell("faultrun --inject 'ENOSPC path=out.txt times=forever' -- " + program + " spawn");
    const Json run = report(here);
    std::multiset<std::string> hit;
    std::multiset<std::string> children;
    for (const Json& injection : run["injections"]) hit.insert(injection["process"]);
    for (int i = 1; i <= 20; ++i) children.insert("1." + std::to_string(i));
    CHECK(hit == children);
    CHECK(here.read("out.txt").empty());
}

TEST_CASE("a lineage stops growing at 64 numbers, and stays unique") {
    const Workspace here;
    here.write("deep.sh",
               "f() { if [ $1 = 1 ]; then echo >out.txt; else (f $(($1 - 1))); :; fi; }; f 70");
    here.shell("faultrun --inject 'ENOSPC path=out.txt' -- sh deep.sh");
    std::string ancestor = "1";
    for (int depth = 2; depth <= 63; ++depth) ancestor += ".1";
    CHECK(report(here)["injections"][0]["process"] == ancestor + ".7");
}

TEST_CASE("the tracer follows a thread's exec, a leader's exit and CLONE_UNTRACED") {
    const auto [how, thread] = GENERATE(table<std::string, std::string>(
        {{"thread-exec", "1:1"}, {"leader-exit", "1:2"}, {"untraced", "1.1:1"}}));
    CAPTURE(how);
    const Workspace here;
    const Ran ran = here.shell("faultrun --inject 'ENOSPC path=out.txt' -- family " + how);
    CHECK(ran.out == "write: ENOSPC\n");
    CHECK(ran.status == 0);
    CHECK(report(here)["injections"][0]["thread"] == thread);
}

TEST_CASE("busy threads do not starve another") {
    const Workspace here;
    here.shell("faultrun --inject 'EIO path=out.txt thread=main nth=999' -- fair_share");
    CHECK(report(here)["faults"][0]["matched"] == 200);
}

TEST_CASE("a file is known under any descriptor, and a reused number is not that file") {
    const Workspace here;
    CHECK(here.shell(
                  "faultrun --inject 'ENOSPC path=watched.txt times=forever' -- moving_descriptors")
              .out ==
          "dup: ENOSPC\nfcntl: ENOSPC\nSCM_RIGHTS: ENOSPC\nafter close_range: 1\nafter dup2: 1\n"
          "exec: ENOSPC\nafter O_CLOEXEC: 1\n");
}

TEST_CASE("the loader's calls do not count") {
    const Workspace here;
    std::string program = GENERATE("family", "family_static", "./musl");
    if (program == "./musl") {
        here.write("musl.c",
                   "#include <fcntl.h>\nint main(void) { return open(\"out.txt\", 0) >= 0; }\n");
        // A library of its own gives the loader something to open.
        const Ran built = here.shell(
            "command -v musl-gcc && echo 'int x;' >x.c && musl-gcc -shared -fPIC x.c -o libx.so && "
            "musl-gcc musl.c -o musl -Wl,--no-as-needed,-rpath,\"$PWD\" -L. -lx");
        if (built.out.empty()) return skip("musl-gcc is not installed");
    }
    here.shell("faultrun --inject 'EACCES' -- " + program + " write");
    const Json run = report(here);
    CHECK(run["faults"][0]["matched"] == 1);
    CHECK(run["injections"][0]["target"] == "out.txt");
}

TEST_CASE("32-bit calls go through, and the report says that they went unseen") {
    const Workspace here;
    if (here.shell("unseen 32-bit").status != 0) return skip("this kernel has no 32-bit calls");
    const Ran ran = here.shell("faultrun " + armed + " -- unseen 32-bit");
    CHECK(ran.out == "same pid: 1\n");
    CHECK_THAT(ran.err, has("32-bit system calls, which went unseen"));
}

TEST_CASE("io_uring is refused, and the report says so") {
    const Workspace here;
    const Ran ran = here.shell("faultrun " + armed + " -- unseen io_uring");
    if (ran.out == "io_uring_setup: EPERM\n") return skip("a container's filter refuses it first");
    CHECK(ran.out == "io_uring_setup: ENOSYS\n");
    CHECK_THAT(report(here)["notes"][0], has("io_uring"));
}

TEST_CASE("a program's own filter means what it does alone") {
    const Workspace here;
    CHECK(here.shell("faultrun --inject 'ENOSPC path=out.txt' -- unseen own-filter").out ==
          "getppid: ENOSYS\nwrite: ENOSPC\n");
}

TEST_CASE("the program starts with default signals and only its streams") {
    const Workspace here;
    here.write("s.yaml", "run: fresh_start");
    REQUIRE(here.shell("trap '' INT QUIT HUP USR1; faultrun s.yaml 7</dev/null").status == 0);
    CHECK(here.read("reports/s/stdout.txt") == "unusual signals: 0\ndescriptors: 3\nsetsid: 0\n");
}

TEST_CASE("a setuid program is told of") {
    const Workspace here;
    if (::geteuid() != 0) return skip("only root can make a program that is another user's");
    here.shell("cp /bin/true app && chown 1:1 app && chmod u+s app");
    CHECK_THAT(here.scenario("run: ./app").run()["notes"][0], has("setuid"));
}

TEST_CASE("under another tracer, the error names the remedy") {
    const Workspace here;
    here.write("inner.yaml", "run: 'true'");
    const Ran ran = here.shell("faultrun " + barely_armed + " --out outer -- faultrun inner.yaml");
    CHECK_THAT(ran.out, has("faultrun is itself being traced"));
    CHECK(report(here)["verdict"] == "error");
}

TEST_CASE("LeakSanitizer's failure is an error with a remedy, not the program's fault") {
    const Workspace here;
    here.write("a.c", "int main(void) { return 0; }");
    if (here.shell("cc -fsanitize=leak a.c -o a && ./a").status != 0)
        return skip("no LeakSanitizer here");
    const Ran ran = here.scenario("run: ./a");
    CHECK(ran.status == 4);
    CHECK_THAT(ran.err, has("detect_leaks=0"));
    CHECK(here.scenario("run: ./a\nenv: {LSAN_OPTIONS: detect_leaks=0}").status == 0);
}

TEST_CASE("however faultrun ends, nothing that it started is left") {
    const auto [signal, status] =
        GENERATE(table<std::string, int>({{"INT", 130}, {"TERM", 143}, {"KILL", 137}}));
    CAPTURE(signal);
    const Workspace here;
    here.write("a.yaml", "run: 'true'");
    // Every process holds the FIFO open, so its reader sees the end only when all are gone.
    here.write("s.yaml", R"(
setup: setsid sleep 1000 > "$SCENARIO_DIR/alive" &
run: |
  trap '' INT TERM HUP
  exec > "$SCENARIO_DIR/alive"
  setsid sh -c 'sleep 1000 & echo ready; kill -STOP $$' &
  sleep 1000
)");
    const Ran ran = here.shell(
        "mkfifo alive; TMPDIR=$PWD faultrun a.yaml s.yaml & exec 3<alive; read -r word <&3; kill "
        "-" +
        signal + " $!; cat <&3; wait $!");
    CHECK(ran.status == status);
    CHECK_THAT(here.read("reports/a/report.json"), has("survived"));
    if (signal != "KILL") CHECK(report(here)["name"] == "a");
}

TEST_CASE("a delayed thread that has a filter of its own still takes signals") {
    const Workspace here;
    const Ran ran = here.scenario(R"(
run: |
  unseen own-filter &
  # The call of a thread that is held has the number -1.
  until test -e out.txt && read -r call rest < /proc/$!/syscall && test "$call" = -1; do :; done
  kill $!
  wait $!
baseline: false
faults: [{inject: delay, for: forever, call: write, path: out.txt}]
)");
    CHECK(ran.run()["exit"] == Json{{"code", 128 + SIGTERM}});
}
