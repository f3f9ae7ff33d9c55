// What the story says of servers, services and recoveries, from runs put together by hand.

#include <cerrno>

#include "report/masked_run.hpp"
#include "sample_run.hpp"
#include "support/catch.hpp"

using namespace faultrun;
using namespace std::chrono_literals;
using test::SampleRun;

namespace {

using Event = HelperEvent::Kind;

const std::string one_error = "faults: [{inject: EIO, call: write}]\n";

// It is ready at once, and its workload has started.
SampleRun server(const std::string& yaml) {
    SampleRun run("workload: ask\nready: {output: up}\n" + yaml);
    run.launch().ready = Duration{};
    run.launch().stage = Stage::workload;
    run.seen.workload = {.events = {{}}};
    return run;
}

void end_workload(SampleRun& run, int code) {
    run.seen.workload->exit = sys::Exit{code};
    run.seen.workload->events.push_back({run.tick(), Event::ended, 0, {code}});
}

void send_stop(SampleRun& run) {
    run.launch().stage = Stage::end;
    run.launch().stopped = run.tick();
}

void stop_well(SampleRun& run) {
    send_stop(run);
    run.ends("1", {.signal = SIGTERM}, {Sender::Kind::stop});
}

void begin_event(SampleRun& run, const std::string& name) {
    run.seen.faults.at(0).fired = 1;
    run.seen.faults.at(0).began = run.step(FaultChanged{name});
}

// A program that a fault kills at a write, and whose recovery at first succeeds.
SampleRun killed(const std::string& yaml = "") {
    SampleRun run("recover: true\nfaults: [{inject: cancel, signal: SIGKILL, call: write}]\n" +
                  yaml);
    run.hit("write", CallSignal{SIGKILL});
    run.launch().fault_signals = {SIGKILL};
    run.ends("1", {.signal = SIGKILL}, {Sender::Kind::fault});
    run.recovers();
    return run;
}

}  // namespace

TEST_CASE("server story: the parts of a run are merged in order of time") {
    SampleRun run = server(
        "services: {db: {run: db}}\n"
        "faults: [{inject: service-down, service: db, after: {output: go}, for: 1s}]\n");
    begin_event(run, "service-down");
    std::vector<HelperEvent> events{{-1s},
                                    {run.tick(), Event::signalled, SIGKILL},
                                    {run.tick(), Event::ended, 0, {.signal = SIGKILL}},
                                    {run.tick(), Event::started},
                                    {run.tick(), Event::ready}};
    run.step(CallEnded{false, "sendto", "socket", CallFailure{EPIPE}});
    end_workload(run, 1);
    stop_well(run);
    events.push_back({run.tick(), Event::stopped, SIGTERM});
    run.seen.services = {{"db", events}};
    run.seen.workload->printed = {"a\nb\n\nc\nd\n", "500\n"};

    CHECK(run["fault"] == "service-down (SIGKILL to db) after the output 'go'");
    CHECK(run["then"] ==
          "+1.0 ms  service db: got SIGKILL from a fault\n"
          "+2.0 ms  service db: killed by SIGKILL\n"
          "+3.0 ms  service db: started again\n"
          "+4.0 ms  service db: ready\n"
          "+5.0 ms  thread 1:1 sendto on socket: EPIPE\n"
          "+6.0 ms  workload: ended with exit 1\n"
          "+7.0 ms  server: was sent its `stop`, SIGTERM\n"
          "+8.0 ms  server: killed by SIGTERM from `stop`");
    CHECK(run["workload"] == "stdout: b\nstdout: c\nstdout: d\nstderr: 500");
    CHECK_THAT(run["harm"], has("the workload failed (exit 1)") && !has("the server"));
    CHECK_THAT(run["ignore?"], has("stayed up"));
    CHECK_THAT(run["advice"], has("connections to db stay dead"));
}

TEST_CASE("server story: a hang is laid to what was awaited") {
    SampleRun run = server(one_error);
    run.hit("write", CallFailure{EIO}, {"1", 2});
    run.thread_ends({"1", 2});
    SECTION("a stuck workload") {
        run.seen.workload->stuck = true;
        run.hangs_in("epoll_wait", Wait::For::files);
        run.launch().blocked[0].wait.files = {{.target = "socket", .fd = 3, .listens = true}};
        CHECK_THAT(run["then"], has("workload: stuck"));
        CHECK_THAT(run["harm"], has("the workload was stuck") && !has("the server"));
        CHECK_THAT(run["threads"], has("for a connection (fd 3)"));
        CHECK_THAT(run["advice"], has("answer or close each connection") && !has("deadline"));
        CHECK(run["order"].empty());
        CHECK(run["hint"].empty());
    }
    SECTION("a workload that outlives the server") {
        run.seen.workload->stuck = true;
        run.ends("1", {3});
        CHECK_THAT(run["harm"], has("the server ended before its `stop` (exit 3)"));
        CHECK_THAT(run["ignore?"], !has("idle"));
        CHECK_THAT(run["advice"], has("after the server's end"));
    }
    SECTION("a workload that is only slow") {
        run.hangs_in("accept", Wait::For::connection);
        CHECK_THAT(run["then"], has("workload: still running"));
        CHECK_THAT(run["ignore?"], has("may only be slow"));
    }
    SECTION("the end after stop") {
        end_workload(run, 0);
        send_stop(run);
        run.hangs_in("futex", Wait::For::futex);
        CHECK_THAT(run["harm"], has("the server does not end after SIGTERM") && has("in futex"));
        CHECK_THAT(run["advice"], has("`stop`"));
    }
}

TEST_CASE("server story: neither a daemon nor what stop ends is a casualty") {
    SampleRun run = server(one_error);
    run.hit("write", CallFailure{EIO}, {"1.1.1"});
    end_workload(run, 0);
    send_stop(run);
    run.ends("1.1.1", {.signal = SIGTERM}, {Sender::Kind::ended_process});
    run.launch().processes.front() = run.ends("1.1", {.signal = SIGTERM}, {Sender::Kind::stop});
    run.launch().processes.pop_back();
    run.launch().exit = {.signal = SIGTERM};

    CHECK(run.told(story::headline) == "survived");
    CHECK_FALSE(run.told(story::is_worth_telling));
    CHECK_THAT(run["then"], has("server: killed by SIGTERM"));
    CHECK(run["order"].empty());
}

TEST_CASE("server story: a silent loss names who claimed success") {
    SampleRun serving = server(one_error);
    serving.hit("write", CallFailure{EIO});
    end_workload(serving, 0);
    stop_well(serving);
    serving.seen.check = {false};
    CHECK_THAT(serving["ignore?"], has("the server and its workload claim success"));
    CHECK_THAT(serving["advice"], has("answer that client") && !has("exit"));

    SampleRun resumed = killed();
    resumed.seen.check = {false};
    CHECK_THAT(resumed["ignore?"], has("the recovery claims success"));
    CHECK_THAT(resumed["advice"], has("must not trust") && !has("program claimed"));
}

TEST_CASE("recovery story: recovered is a good outcome") {
    SampleRun run = killed();
    run.seen.check = {true};
    CHECK(run.told(story::headline) == "recovered");
    CHECK_FALSE(run.told(story::is_worth_telling));
    CHECK_THAT(run["ignore?"], has("yes") && !has("harmless"));
    CHECK(run["advice"].empty());
}

TEST_CASE("recovery story: it says why there is none") {
    SampleRun run = killed("expect: {check: look}\n");
    SECTION("an exception") {
        run.raises({}, {.language = "Python", .type = "EOFError", .location = "train.py:9"});
        run.ends("1", {1});
        run.seen.recovery_printed = {"loading\n", "Traceback\nEOFError: cut short\n"};
        CHECK_THAT(run["then"], has("program: killed by SIGKILL") && has("recovery: started") &&
                                    has("recovery: thread 1:1 raised EOFError") &&
                                    has("recovery: exit 1"));
        CHECK_THAT(run["harm"],
                   has("the recovery failed (exit 1, after an uncaught EOFError at train.py:9)") &&
                       !has("without an expect.check"));
        CHECK(run["recovery"] == "stderr: Traceback\nstderr: EOFError: cut short");
        CHECK_THAT(run["advice"], has("if out was left half written"));
    }
    SECTION("a hang") {
        run.hangs_in("flock", Wait::For::futex);
        CHECK_THAT(run["harm"], has("the recovery had not ended") && has("waits in flock"));
        CHECK_THAT(run["threads"], has("in the recovery:\nthread 1:1: in flock"));
    }
    CHECK(run.told(story::headline) ==
          "unrecoverable, expected survived or clean-failure or recovered");
}

TEST_CASE("recovery story: a fault of its own is the start of the timeline") {
    SampleRun run("recover: true\nfaults: [{inject: EIO, call: read, during: recover}]\n");
    CHECK_THAT(run["unfired"], has("the recovery was never started"));
    run.ends("1", {});
    run.recovers();
    CHECK_THAT(run["unfired"], has("no call matched in the recovery"));
    run.hit("read", CallFailure{EIO});
    run.ends("1", {2});
    CHECK_THAT(run["fault"], has("in the recovery, EIO at read 1 of out"));
    CHECK(run["then"] == "+1.0 ms  recovery: exit 2");
}

TEST_CASE("server story: faults that hit no call") {
    SampleRun preempted =
        server("faults: [{inject: cancel, after: {time: 2s}, kill_after: 1ms}]\n");
    CHECK_THAT(preempted["unfired"], has("no process that it is meant for"));
    begin_event(preempted, "cancel");
    CHECK(preempted["fault"] == "cancel (SIGTERM) after 2s\nSIGKILL was due 1.0 ms later");
    preempted.ends("1", {.signal = SIGKILL}, {Sender::Kind::fault});
    CHECK_THAT(preempted["fault"], has("SIGKILL followed 1.0 ms later"));

    SampleRun limited = server("faults: [{inject: fd-limit}]\n");
    limited.launch().ready.reset();
    CHECK_THAT(limited["unfired"], has("never got ready"));
    begin_event(limited, "fd-limit");
    limited.hit("accept4", CallFailure{EMFILE}).nth = 0;
    CHECK_THAT(limited["fault"], has("fd-limit, first met by accept4"));
}

TEST_CASE("server story: the hint is for a program that never does more than await connections") {
    SampleRun run(one_error);
    run.hangs_in("accept", Wait::For::connection);
    CHECK_THAT(run["hint"], has("`workload`"));
    SECTION("its client waits too") {
        run.launch().blocked.push_back(
            {.syscall = "recvfrom", .wait = {.what = Wait::For::files, .files = {{"socket", 4}}}});
    }
    SECTION("it ends without faults") {
        run.healthy();
    }
    CHECK(run["hint"].empty());
}

TEST_CASE("masking: the output and the settings of helpers") {
    const std::string secret = "k3Jx9QpLm2Vw8RtYb4Nc";
    SampleRun run = server("services: {db: {run: db, env: {A: " + secret + "}}}\n");
    run.seen.workload->printed = {secret, sys::Ends{"123456", 9, secret.substr(14)}.text()};
    const report::Secrets secrets(run.scenario, {{"DB_TOKEN", secret}});
    run.told([&](const story::JudgedRun& judged) {
        const report::MaskedRun masked(judged, secrets);
        const Printed& printed = masked.judged().run.workload->printed;
        CHECK(printed.out == "${DB_TOKEN}");
        CHECK(printed.err == "123456\n[15 bytes left out]\n");
        CHECK(masked.judged().scenario.services.at(0).env.at(0).second == "${DB_TOKEN}");
    });
}
