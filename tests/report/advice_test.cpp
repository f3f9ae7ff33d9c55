// Each piece of advice, beside a run of which it would be false.
#include <csignal>

#include "report/sample_run.hpp"
#include "support/catch.hpp"

using namespace faultrun;
using namespace std::chrono_literals;
using test::SampleRun;
using test::with_faults;

namespace {

const model::CheckResult failed_check{false, "2 of 3 rows"};
const model::Exception io_error{"Python", "OSError", "[Errno 5] Input/output error", "app.py:3"};
const model::Stack in_save{{{.function = "save", .file = "app.c", .line = 7}}};

SampleRun run_after_eio(const std::string& syscall, const ThreadId& thread = ThreadId{"1", 1}) {
    SampleRun run = with_faults("{inject: EIO, path: out}");
    run.hit(syscall, CallFailure{EIO}, thread);
    return run;
}

std::string for_loss(SampleRun run) {
    run.seen.check = failed_check;
    return run["advice"];
}

std::string for_broken_invariant(SampleRun run) {
    run.seen.invariant = failed_check;
    return run["advice"];
}

}  // namespace

TEST_CASE("advice: a rename only for a failed change to a file that may be changed in place") {
    CHECK_THAT(for_broken_invariant(run_after_eio("write")), has("rename it"));
    for (const char* call : {"read", "openat", "renameat2", "unlinkat"})
        CHECK_THAT(for_broken_invariant(run_after_eio(call)), has("undo") && !has("rename it"));

    SampleRun temporary = run_after_eio("write");
    temporary.launch().injections[0].temporary = true;
    CHECK_THAT(for_broken_invariant(temporary), !has("rename"));
    SampleRun pipe = run_after_eio("write");
    pipe.seen.faults[0].hits[0].path.clear();
    CHECK_THAT(for_broken_invariant(pipe), !has("rename"));
    CHECK(for_broken_invariant(SampleRun("")).empty());
}

TEST_CASE("advice: nothing can be undone on SIGKILL") {
    const std::string signal = GENERATE("SIGKILL", "SIGTERM");
    SampleRun run = with_faults("{inject: cancel, call: write, signal: " + signal + "}");
    run.hit("write", CallSignal{signal == "SIGTERM" ? SIGTERM : SIGKILL});
    CHECK(has("undo").match(for_broken_invariant(run)) == (signal == "SIGTERM"));
}

TEST_CASE("advice: a flush only for a lost write") {
    CHECK_THAT(for_loss(run_after_eio("write")), has("failed write") && has("flush"));
    CHECK_THAT(for_loss(run_after_eio("read")), has("end of the data") && !has("flush"));
    CHECK_THAT(for_loss(run_after_eio("mkdirat")), has("failed mkdirat") && !has("flush"));
    CHECK(for_loss(SampleRun("")).empty());
}

TEST_CASE("advice: an interrupted call is made again, but not close") {
    const std::string call = GENERATE("write", "close");
    SampleRun run = with_faults("{inject: EINTR, call: " + call + "}");
    run.hit(call, CallFailure{EINTR});
    CHECK(has("again").match(for_loss(run)) == (call == "write"));
}

TEST_CASE("advice: a child that reported its failure is not blamed for losing it") {
    SampleRun run = run_after_eio("write", ThreadId{"1.1", 1});
    CHECK_THAT(for_loss(run), has("in thread 1.1:1 did not reach the exit status"));
    run.ends("1.1", {1});
    CHECK_THAT(for_loss(run), has("process 1.1 failed (exit 1)") && !has("thread"));
}

TEST_CASE("advice: each fault is told with its own call") {
    SampleRun run = with_faults("{inject: EIO, call: sync}, {inject: short}");
    run.hit("fsync", CallFailure{EIO});
    run.hit("write", CallTransfer{1, 2}, ThreadId{"1", 1}, 1);
    CHECK_THAT(for_loss(run),
               has("failed fsync") && has("write may move fewer") && !has("fsync may move"));
}

TEST_CASE("advice: a call that gave no error is not called failed") {
    SampleRun closed = with_faults("{inject: peer-closed}");
    closed.hit("read", CallTransfer{0, 1});
    CHECK_THAT(for_loss(closed), has("end of file") && !has("failed"));

    SampleRun full = with_faults("{inject: disk-full, path: out}");
    full.hit("write", CallTransfer{1, 2});
    CHECK_THAT(for_loss(full), has("fewer bytes") && !has("failed"));
    full.hit("write", CallFailure{ENOSPC});
    CHECK_THAT(for_loss(full), has("failed write"));
}

TEST_CASE("advice: the program ended before a slow call only if the delay outlasted it") {
    SampleRun run = with_faults("{inject: delay, call: write, for: 2s}");
    run.hit("write", CallDelay{std::chrono::seconds(2)}, ThreadId{"1", 2});
    CHECK_THAT(for_loss(run), has("ended before a slow write"));
    run.launch().duration = 3s;
    CHECK_THAT(for_loss(run), has("after a slow write") && !has("ended before"));
}

TEST_CASE("advice: a signal is not said to have stopped the program") {
    SampleRun run = with_faults("{inject: cancel, call: write, signal: SIGTERM}");
    run.hit("write", CallSignal{SIGTERM}, ThreadId{"1.1", 1});
    CHECK_THAT(for_loss(run), has("claimed success after SIGTERM") && !has("stopped early"));
}

TEST_CASE("advice: an exception is to be caught only if it carries the fault's error") {
    const auto advice = [](SampleRun run, const model::Exception& exception) {
        run.raises(ThreadId{"1", 1}, exception);
        run.ends("1", {1});
        return run["advice"];
    };
    CHECK_THAT(advice(run_after_eio("write"), io_error), has("catch the OSError"));
    CHECK_THAT(advice(run_after_eio("write"), {"Python", "NameError", "no 'log'", "app.py:9"}),
               has("NameError at app.py:9") && !has("catch"));
    CHECK_THAT(advice(run_after_eio("write"), {"Go", "panic", "write out: input/output error"}),
               has("handle the error") && !has("catch"));
    CHECK(advice(SampleRun(""), io_error).empty());

    CHECK_THAT(advice(run_after_eio("write", ThreadId{"1", 2}), io_error),
               has("an error in thread 1:2 ended"));
    CHECK_THAT(advice(run_after_eio("write", ThreadId{"1", 2}), {"Python", "KeyError", "'x'"}),
               !has("1:2"));
    SampleRun both = run_after_eio("write", ThreadId{"1", 2});
    both.hit("write", CallFailure{EIO});
    CHECK_THAT(advice(both, io_error), has("catch the OSError"));
}

TEST_CASE("advice: the place of a death counts only if the program brought it about") {
    SampleRun run = run_after_eio("read");
    SECTION("a bad access") {
        run.raises(ThreadId{"1", 1}, io_error);
        run.ends("1", {.signal = SIGSEGV}, {Sender::Kind::kernel}).stack = in_save;
        CHECK_THAT(run["advice"], has("died at app.c:7 save after the failed read"));
    }
    SECTION("a signal from elsewhere") {
        run.ends("1", {.signal = GENERATE(SIGTERM, SIGPIPE)}, {Sender::Kind::outside}).stack =
            in_save;
        CHECK(run["advice"].empty());
    }
    SECTION("a broken pipe") {
        run.ends("1", {.signal = SIGPIPE}, {Sender::Kind::kernel});
        CHECK_THAT(run["advice"], has("ignore SIGPIPE"));
    }
    SECTION("a call that failed in another process") {
        run.launch().injections[0].thread = ThreadId{"1.1", 1};
        run.ends("1", {.signal = SIGSEGV}, {Sender::Kind::kernel}).stack = in_save;
        CHECK(run["advice"].empty());
    }
}

TEST_CASE("advice: a hang is told by what waits") {
    SampleRun run = run_after_eio("write", ThreadId{"1", 2});
    SECTION("without a deadline") {
        run.hangs_in("futex", Wait::For::futex);
        CHECK_THAT(run["advice"], has("give a deadline") && has("handles the fault"));
        run.thread_ends(ThreadId{"1", 2});
        CHECK_THAT(run["advice"], has("thread 1:2 ended") && !has("queue"));
    }
    SECTION("with one") {
        run.hangs_in("clock_nanosleep", Wait::For::timer);
        CHECK_THAT(run["advice"], has("give the loop a deadline") && !has("wake"));
    }
    SECTION("for a child") {
        run.hangs_in("futex", Wait::For::futex);
        run.ends("1.1", {.signal = SIGKILL}, {Sender::Kind::fault});
        CHECK_THAT(run["advice"], has("process 1.1 ended") && has("watch for its end"));
    }
    SECTION("stopped") {
        run.hangs_in("", Wait::For::continuation);
        CHECK_THAT(run["advice"], has("process 1 is stopped") && has("if it reads the terminal"));
        CHECK_THAT(run["threads"], !has("running"));
    }
    SECTION("in a delay") {
        run.hangs_in("fsync", Wait::For::injected_delay);
        CHECK_THAT(run["advice"], has("the fsync of thread 1:1 can stall"));
    }
    SECTION("with no fault") {
        SampleRun plain("");
        plain.hangs_in("futex", Wait::For::futex);
        CHECK_THAT(plain["advice"], has("give a deadline") && !has("fault"));
    }
}

TEST_CASE("advice: a loop is said to report through what failed only if a write failed") {
    const std::string call = GENERATE("write", "read");
    SampleRun run = run_after_eio(call);
    run.times_out({.repeating = RepeatedFailure{call}});
    CHECK_THAT(run["advice"], has("keep the retries few"));
    CHECK(has("report it").match(run["advice"]) == (call == "write"));
}

TEST_CASE("advice: the timeout is called short only beside a slow healthy run") {
    SampleRun run = run_after_eio("write");
    run.times_out({});
    run.healthy();
    CHECK_THAT(run["advice"], has("raise `timeout`") && !has("twice"));
    run.healthy().program().duration = 50s;
    CHECK_THAT(run["advice"], has("twice"));
}

TEST_CASE("advice: only a parent that was killed had no chance to end its children") {
    SampleRun run = run_after_eio("write");
    run.launch().orphans = {"1.1"};
    CHECK_THAT(run["advice"], has("end them and wait") && !has("PDEATHSIG"));
    run.launch().fault_signals = {SIGKILL};
    run.ends("1", {.signal = SIGKILL}, {Sender::Kind::fault});
    CHECK_THAT(run["advice"], has("PDEATHSIG"));
}

TEST_CASE("advice: a file is to be opened again only if an old descriptor failed afterwards") {
    SampleRun run = with_faults("{inject: mount-lost, path: out}");
    run.step(FaultChanged{});
    run.hit("write", CallFailure{ENOTCONN});
    CHECK_THAT(for_loss(run), !has("open the file again"));
    run.step(FaultChanged{.began = false});
    run.seen.faults[0].closed = true;
    CHECK_THAT(for_loss(run), !has("open the file again"));
    run.hit("write", CallFailure{ENOTCONN});
    CHECK_THAT(for_loss(run), has("open the file again"));
}

TEST_CASE("advice: none for a program that fails without faults too") {
    SampleRun run = run_after_eio("write");
    run.healthy().check = failed_check;
    CHECK(for_loss(run).empty());
}
