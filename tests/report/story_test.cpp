// Each sentence of the story, beside a run of which it would be false.
#include <csignal>

#include "report/comparison.hpp"
#include "report/formats/html.hpp"
#include "report/formats/terminal.hpp"
#include "report/sample_run.hpp"
#include "support/catch.hpp"
#include "support/faultrun.hpp"

using namespace faultrun;
using test::SampleRun;
using test::with_faults;

namespace {

const model::CheckResult holds{true, ""};
const model::CheckResult fails{false, "2 of 3 rows"};
const model::Exception logged{"Python", "OSError", "[Errno 5] Input/output error"};
const model::Exception uncaught{"Python", "OSError", "[Errno 5]", "app.py:3", "Thread-1"};

SampleRun after_eio(const ThreadId& thread = ThreadId{"1", 1}, const std::string& more = "") {
    SampleRun run("faults: [{inject: EIO, call: write}]\n" + more);
    run.hit("write", CallFailure{EIO}, thread);
    return run;
}

report::Run report_of(const SampleRun& run) {
    return run.told([](const story::JudgedRun& it) { return report::report_of(it, "reports/s"); });
}

}  // namespace

TEST_CASE("story: a pass that pins a bug reads as that") {
    SampleRun run =
        after_eio(ThreadId{"1", 1}, "expect: {outcome: [hang, survived, clean-failure]}");
    CHECK(run.told(story::headline) == "survived");
    run.ends("1", {1});
    CHECK(run.told(story::headline) == "clean-failure");
    run.hangs_in("futex", Wait::For::futex);
    CHECK(run.told(story::headline) == "hang, as expected");
    run.scenario.expect.outcomes = {model::Outcome::crash};
    CHECK(run.told(story::headline) == "hang, expected crash");
}

TEST_CASE("story: a program that ends without a word is not said to have spoken") {
    SampleRun run = with_faults("{inject: EIO, call: write}");
    run.says("starting");
    run.hit("write", CallFailure{EIO});
    run.ends("1", {1});
    CHECK_THAT(run["ignore?"], has("exit 1") && has("no new line") && !has("says so"));
    run.says("progress 50");
    run.healthy().program().error_lines = {{{}, ThreadId{"1", 1}, "progress 100"}};
    CHECK_THAT(run["ignore?"], has("no new line"));
    run.says("cannot write");
    CHECK_THAT(run["ignore?"], has("may be unfinished") && !has("no new line"));
    run.seen.check = holds;
    CHECK_THAT(run["ignore?"], has("can be used") && !has("unfinished"));
}

TEST_CASE("story: a check fails only where it was due") {
    SampleRun run = after_eio();
    run.seen.check = fails;
    CHECK(run["harm"] == "the check fails: 2 of 3 rows");
    SECTION("and may do so anyway") {
        run.healthy().check = fails;
        CHECK_THAT(run["harm"], has("as it does without faults"));
    }
    SECTION("after no success") {
        const int how = GENERATE(0, 1, 2);
        if (how == 0) run.ends("1", {1});
        if (how == 1) run.ends("1", {.signal = SIGSEGV});
        if (how == 2) run.hangs_in("futex", Wait::For::futex);
        CHECK_THAT(run["harm"], has("due only after") && has("2 of 3 rows") && !has("fails"));
    }
}

TEST_CASE("story: a broken invariant leaves nothing whole, and no doubt") {
    SampleRun run = after_eio();
    run.seen.check = holds;
    CHECK_THAT(run["harm"], has("results are whole"));
    run.seen.invariant = fails;
    CHECK_THAT(run["harm"], has("the invariant fails") && !has("whole"));
    run.times_out({});
    CHECK(run["ignore?"].starts_with("no: "));
}

TEST_CASE("story: only a pass is harmless") {
    SampleRun run = after_eio();
    CHECK_THAT(run["ignore?"], has("no expect.check"));
    run.seen.check = holds;
    CHECK_THAT(run["ignore?"], has("harmless"));
    SECTION("output is missing") {
        run.seen.missing_in_stdout = {"done"};
        CHECK(run["ignore?"].starts_with("no: "));
    }
    SECTION("something could not be imitated") {
        run.seen.unimitated = {"a ring was used"};
        CHECK(run["ignore?"].starts_with("not known"));
        CHECK(run["note"] == "a ring was used");
    }
    SECTION("another fault never fired") {
        run.scenario.faults.push_back(run.scenario.faults[0]);
        run.seen.faults.emplace_back();
        CHECK(run["ignore?"].starts_with("not known"));
    }
}

TEST_CASE("story: a crash without a fault mishandled none") {
    SampleRun run("");
    run.ends("1", {.signal = SIGSEGV});
    CHECK(run["ignore?"] == "no: the program crashes");
}

TEST_CASE("story: a thread that logs a trace has not died of it") {
    const bool dies = GENERATE(true, false);
    SampleRun run = after_eio(ThreadId{"1", 2});
    run.raises(ThreadId{"1", 2}, dies ? uncaught : logged);
    run.thread_ends(ThreadId{"1", 2});
    CHECK(has("thread 1:2 died").match(run["harm"]) == dies);
    CHECK(has("uncaught OSError").match(run["order"]) == dies);
    CHECK(run.told(story::is_worth_telling) == dies);
}

TEST_CASE("story: a child that exits with a failure has not died") {
    SampleRun run = after_eio(ThreadId{"1.1", 1});
    run.ends("1.1", {1});
    run.ends("1.2", {.signal = SIGKILL}, {Sender::Kind::outside});
    run.ends("1.3", {.signal = SIGTERM}, {Sender::Kind::process, "1"});
    CHECK(run["harm"].starts_with("process 1.2 died and process 1.1 failed;"));
}

TEST_CASE("story: an end is the first only if none came before") {
    const bool other_ends = GENERATE(true, false);
    SampleRun run = after_eio(ThreadId{"1", 2});
    if (other_ends) run.thread_ends(ThreadId{"1", 3});
    run.thread_ends(ThreadId{"1", 2});
    CHECK_THAT(run["order"], has(other_ends ? "1:2 ended, by" : "1:2 ended first, by"));
}

TEST_CASE("story: the main thread has noticed only if it gave a sign") {
    SampleRun run = after_eio(ThreadId{"1", 2});
    run.thread_ends(ThreadId{"1", 2});
    SECTION("it raises") {
        run.raises(ThreadId{"1", 1}, logged);
        CHECK_THAT(run["order"], has("noticed within 2"));
    }
    SECTION("it is killed") {
        run.ends("1", {.signal = SIGKILL}, {Sender::Kind::outside});
        CHECK_THAT(run["order"], !has("main thread"));
    }
    SECTION("it is hit too") {
        run.hit("write", CallFailure{EIO});
        run.raises(ThreadId{"1", 1}, logged);
        CHECK_THAT(run["order"], !has("main thread"));
    }
    SECTION("it claims success") {
        run.seen.check = fails;
        CHECK_THAT(run["order"], has("no sign of noticing"));
        run.says("the writer is gone");
        CHECK_THAT(run["order"], !has("no sign"));
    }
}

TEST_CASE("story: a line is ruled out as the cause only by a baseline that survives") {
    SampleRun run = after_eio();
    run.says("5 errors");
    run.says("in /tmp/xyz");
    run.healthy().program().error_lines = {{{}, ThreadId{"1", 1}, "5 errors"}};
    CHECK_THAT(run["stderr"], has("so not the cause: 5 errors") && !has("numbers"));
    CHECK_THAT(run["stderr"], has("new, ") && !has("an effect"));
    run.baseline->program().error_lines[0].text = "0 errors";
    CHECK_THAT(run["stderr"], has("5 errors (with other numbers)"));
    run.baseline->check = fails;
    CHECK_THAT(run["stderr"], has("also without faults: 5 errors") && !has("cause"));
    run.baseline->error = "setup failed";
    CHECK(run["stderr"].empty());
}

TEST_CASE("story: a call is numbered on its file only if the fault counted that file alone") {
    SampleRun run = after_eio();
    run.launch().injections[0].nth = 3;
    run.seen.faults[0].hits = {{3, "out", 3}};
    CHECK_THAT(run["fault"], has("EIO at write 3 of out"));
    SECTION("other files") {
        run.seen.faults[0].hits[0].nth_on_path = 1;
    }
    SECTION("other calls") {
        run.scenario.faults[0].selector.families.push_back(sys::Family::read);
    }
    SECTION("a late start") {
        run.scenario.faults[0].timing.after = model::OutputTrigger{"x"};
    }
    CHECK_THAT(run["fault"], has("EIO at write of out (matching call 3)"));
}

TEST_CASE("story: a call met an event first only if none did before") {
    const bool probed = GENERATE(true, false);
    SampleRun run = with_faults("{inject: mount-lost, path: out}");
    if (probed) run.hit("ioctl", CallFailure{ENOTCONN}).nth = 0;
    run.hit("write", CallFailure{ENOTCONN}).nth = 0;
    CHECK_THAT(run["fault"], has("met by write of out"));
    CHECK(has("first").match(run["fault"]) == !probed);
}

TEST_CASE("story: why a fault never fired") {
    const auto why = [](const std::string& options, std::uint64_t matched) {
        SampleRun run = with_faults("{call: write, " + options + "}");
        run.seen.faults[0].matched = matched;
        return run["unfired"];
    };
    CHECK_THAT(why("inject: short, probability: 0.5", 2), has("chance"));
    CHECK_THAT(why("inject: short, probability: 1", 2), !has("chance"));
    CHECK_THAT(why("inject: short, nth: last", 2), !has("fewer"));
    CHECK_THAT(why("inject: short, nth: 2", 2), has("none from the nth on"));
    CHECK_THAT(why("inject: EIO, after: {output: x}", 0), has("no call matched after"));
    CHECK_THAT(why("inject: cancel, signal: SIGINT, blocked: 1s", 0), has("was blocked for"));
    CHECK_THAT(why("inject: EIO, thread: writer", 0), has("kernel's names") && !has("Python"));
}

TEST_CASE("story: an untouched event suggests the nearest path, unless its own is there") {
    const auto [path, hint] = GENERATE(table<std::string, std::string>({
        {"Drive", "the nearest path is drive"},
        {"/run/dirve", "the nearest path is drive"},
        {"logs", "the nearest path is drive/logs"},
        {"/mnt/dta", "the nearest path is /mnt/data"},
        {"drive", "that path is there"},
    }));
    SampleRun run = with_faults("{inject: mount-lost, after: {output: x}, path: " + path + "}");
    run.seen.faults[0] = {.fired = 1, .opened = true, .began = Duration{}, .untouched = true};
    run.seen.directory = "/run";
    run.seen.files = {"main.sh", "drive", "drive/logs"};
    run.seen.calls = {
        {.syscall = "write", .target = "/mnt/data/a", .kind = Kind::file, .count = 1}};
    CHECK_THAT(run["unfired"], has("no call or store touched it") && has(hint));
    CHECK(run["fault"].empty());
    CHECK(run["ignore?"].empty());
}

TEST_CASE("story: the notes of a pass reach the terminal, the JSON and the page") {
    SampleRun run = after_eio();
    const std::string note = "Python 3.9 is not supported";
    SECTION("of the run") {
        run.seen.notes = {note};
    }
    SECTION("of a later injection") {
        run.hit("write", CallFailure{EIO}).stack.note = note;
    }
    SECTION("of a thread") {
        run.launch().blocked = {{.thread = ThreadId{"1", 1}, .stack = {.note = note}}};
    }
    SECTION("of a process") {
        run.launch().processes[0].stack.note = note;
    }
    SECTION("of the baseline") {
        run.healthy().notes = {note};
    }
    const report::Run told = report_of(run);
    REQUIRE(told.verdict == judge::Verdict::pass);
    CHECK_THAT(json_text(told), has(note));
    CHECK_THAT(report::story_text(told, false, true), has(note));
    const std::string page = report::index_html({.runs = {told}}, "none");
    CHECK_THAT(page.substr(0, page.find("<details")), has(note));
}

TEST_CASE("story: the page has the notes of a search, as text") {
    const report::Summary summary{.explore = report::Exploration{.notes = {"a <b>"}}};
    CHECK_THAT(report::index_html(summary, "none"), has("a &lt;b&gt;"));
}

TEST_CASE("story: a replay's faults landed as recorded only if as many did") {
    const auto difference = [](const SampleRun& recorded, const SampleRun& replayed) {
        return report::first_difference(report_of(recorded), report_of(replayed));
    };
    SampleRun failed = after_eio();
    failed.ends("1", {1});
    CHECK_THAT(difference(after_eio(), failed).text, has("landed as recorded") && has("exit 1"));
    failed.hit("write", CallFailure{EIO});
    CHECK_THAT(difference(after_eio(), failed).text, has("on 2 calls and not 1"));
    CHECK(difference(with_faults("{inject: EIO, call: write}"), failed).diverged);
}

TEST_CASE("story: a mistyped path of a real run gets the right one suggested") {
    const test::Ran ran = test::Workspace().scenario(R"(
setup: mkdir drive
run: echo start; echo data > drive/out
faults: [{inject: mount-lost, path: Drive, after: {output: start}}]
)");
    CHECK(ran.status == 3);
    CHECK_THAT(ran.err, has("the nearest path is drive\n"));
}

TEST_CASE("story: a real program that a fault's signal kills has said nothing") {
    const test::Ran ran = test::Workspace().scenario(R"(
run: echo data > out; echo more >> out
faults: [{inject: cancel, signal: SIGKILL, call: write, path: out}]
expect: {outcome: survived, check: grep -q more out}
)");
    CHECK_THAT(ran.err, has("(killed by SIGKILL), with no new line") && !has("the check fails"));
}
