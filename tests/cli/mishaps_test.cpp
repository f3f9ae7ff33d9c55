// What befalls faultrun itself: a full disk, a closed stream, an interruption.

#include <fmt/core.h>

#include "support/catch.hpp"
#include "support/faultrun.hpp"
#include "support/skip.hpp"

using faultrun::test::Json;
using faultrun::test::Ran;
using faultrun::test::Workspace;

namespace {

bool can_mount() {
    if (Workspace().shell("unshare -rm mount -t tmpfs none .").status == 0) return true;
    faultrun::test::skip("this user may not mount a small disk");
    return false;
}

// Runs the commands with a disk of this size on `disk`, which is copied to `after` in the end.
Ran with_disk(const Workspace& here, const std::string& size, const std::string& commands) {
    here.write("script", fmt::format("mkdir -p disk; mount -t tmpfs -o size={} none disk\n{}\n"
                                     "status=$?; rm -rf after; cp -a disk after; exit $status",
                                     size, commands));
    return here.shell("unshare -rm sh script");
}

// Every report in the folder is whole, and the summary is either gone or true.
void check_whole(const Workspace& here, const std::filesystem::path& out) {
    std::size_t summaries = 0;
    for (const auto& entry : std::filesystem::directory_iterator(here.path() / out)) {
        CAPTURE(entry.path());
        CHECK_FALSE(entry.path().filename().native().starts_with('.'));
        if (!entry.is_directory()) {
            ++summaries;
            continue;
        }
        CHECK(Json::accept(here.read(entry.path() / "report.json")));
        for (const char* name : {"replay.yaml", "stdout.txt", "stderr.txt"})
            CHECK(std::filesystem::exists(entry.path() / name));
    }
    if (summaries == 0) return;
    CHECK(here.read(out / "junit.xml").ends_with("</testsuites>\n"));
    CHECK(here.read(out / "index.html").ends_with("</html>\n"));
    const Json summary = Json::parse(here.read(out / "summary.json"));
    for (const Json& run : summary["runs"]) {
        const auto name = std::filesystem::path(run["report"].get<std::string>()).filename();
        CHECK(Json::parse(here.read(out / name / "report.json")) == run);
    }
}

}  // namespace

TEST_CASE("wherever the reports' disk fills up, it is said and nothing is half written") {
    if (!can_mount()) return;
    const bool again = GENERATE(false, true);
    const Workspace here;
    here.write("in.txt", "carried");
    here.write("s.yaml", "run: seq 2000\nfiles: in.txt\nexpect: {exit: 1}");
    const std::string faultrun = "faultrun s.yaml --repeat 2 --out disk/reports";
    int status = 4;
    int pages = 0;
    for (; status == 4 && pages < 100; pages += 2) {
        CAPTURE(again, pages);
        const Ran ran = with_disk(
            here, "1m",
            fmt::format("{}\ncat /dev/zero > disk/fill 2>/dev/null; truncate -s -{} disk/fill\n{}",
                        again ? faultrun : "", pages * 4096, faultrun));
        status = ran.status;
        if (status == 4) CHECK_THAT(ran.err, has("disk/reports") && has("No space left"));
        check_whole(here, "after/reports");
    }
    CHECK(pages > 4);
    CHECK(status == 1);
}

TEST_CASE("a temporary folder that fills up gives an error, and no verdict") {
    if (!can_mount()) return;
    const std::string yaml = GENERATE(
        "run: 'true'\nfiles: big", "run: head -c 2000000 /dev/zero > out 2>/dev/null",
        "run: head -c 2000000 /dev/zero > out || { rm out; exit 1; }",
        "run: head -c 2000000 /dev/zero\nexpect: {stdout: x}",
        "run: head -c 2000000 /dev/zero\nstdout: log",
        "run: 'true'\nexpect: {check: head -c 2000000 /dev/zero > out}",
        "run: echo > a && head -c 2000000 /dev/zero > b\nfaults: [{inject: EIO, path: a}]");
    CAPTURE(yaml);
    const Workspace here;
    here.write("big", std::string(2'000'000, 'x'));
    here.write("s.yaml", yaml);
    const Ran ran = with_disk(here, "1m", "TMPDIR=$PWD/disk faultrun s.yaml --json");
    CHECK(ran.status == 4);
    CHECK_THAT(ran.run()["error"], has("No space left"));
    CHECK(std::filesystem::is_empty(here.path() / "after"));
    check_whole(here, "reports");
}

TEST_CASE("a small temporary folder is no error while it suffices") {
    if (!can_mount()) return;
    const Workspace here;
    here.write("s.yaml", "run: seq 9 > out\nfaults: [{inject: disk-full, path: .}]");
    CHECK(with_disk(here, "1m", "TMPDIR=$PWD/disk faultrun s.yaml").status == 0);
}

TEST_CASE("explore does not clear a program whose runs had no room") {
    if (!can_mount()) return;
    const Workspace here;
    here.write("s.yaml", "run: echo x > out || head -c 2000000 /dev/zero > spare");
    const Ran ran = with_disk(here, "1m", "TMPDIR=$PWD/disk faultrun explore s.yaml");
    CHECK(ran.status == 4);
    CHECK_THAT(ran.err, has("No space left"));
}

TEST_CASE("a limit on the size of files gives an error, and no verdict") {
    const std::string run = GENERATE("seq 100000", "seq 100000 > out");
    const int blocks = GENERATE(0, 1, 100);
    CAPTURE(run, blocks);
    const Workspace here;
    here.write("s.yaml", "run: " + run);
    const Ran ran = here.shell(
        fmt::format("(ulimit -f {}; faultrun s.yaml 2>&1; echo status $?) | cat", blocks));
    CHECK_THAT(ran.out, has("File too large") && has("status 4"));
    check_whole(here, "reports");
}

TEST_CASE("a stream that cannot be written is an error, and the reports are whole") {
    const std::string command =
        GENERATE("s.yaml", "s.yaml --json", "replay first/s", "explore s.yaml", "shrink first/s");
    const std::string stream = GENERATE(">&-", ">/dev/full", ">&4");
    CAPTURE(command, stream);
    const Workspace here;
    here.write("s.yaml", "run: echo > a || kill -SEGV $$\nfaults: [{inject: EIO, path: a}]");
    // 4 is a pipe with no reader.
    const Ran ran = here.shell(
        fmt::format("faultrun s.yaml --out first; mkfifo p; exec 3<>p 4>p 3<&-; faultrun {} {}",
                    command, stream));
    CHECK(ran.status == 4);
    CHECK_THAT(ran.err, has("faultrun: cannot write to stdout: "));
    CHECK_FALSE(Json::parse(here.read("reports/summary.json"))["runs"].empty());
    check_whole(here, "reports");
}

TEST_CASE("a closed stream that faultrun has no need of changes nothing") {
    const Workspace here;
    here.write("s.yaml", "run: echo out; echo err >&2\nexpect: {stdout: out, stderr: err}");
    CHECK(here.shell("faultrun s.yaml <&- 2>&-").status == 0);
    CHECK(here.shell("faultrun s.yaml --json 2>&-").status == 4);
    check_whole(here, "reports");
}

TEST_CASE("an interruption ends the programs, and keeps the finished runs") {
    // The first `quick` runs end. Each later one stays, with a daemon that ignores signals.
    const auto [command, quick, kept] = GENERATE(table<std::string, int, std::size_t>({
        {"s.yaml --repeat 9", 3, 3},
        {"replay first/s --repeat 9", 3, 3},
        {"shrink first/s", 0, 0},
        {"explore s.yaml", 4, 0},
    }));
    const auto [signal, status] = GENERATE(table<std::string, int>({{"INT", 130}, {"TERM", 143}}));
    CAPTURE(command, signal);
    const Workspace here;
    here.write("s.yaml", R"(
setup: |
  cd "$STATE"; n=1
  until mkdir turn$n 2>/dev/null; do n=$((n + 1)); done
  test $n -le $QUICK || touch "$OLDPWD/stay"
run: |
  if test -e stay; then
    trap '' INT TERM; setsid sleep 1000 &
    echo $$ $! > "$STATE/started"; wait
  fi
  echo > a || kill -SEGV $$
teardown: test ! -e stay || touch "$STATE/torn-down"
baseline: false
faults: [{inject: EIO, path: a}]
)");
    // With two runs stuck, the quick ones are over. shrink starts with a single run.
    const Ran ran = here.shell(fmt::format(R"(
mkdir state tmp; export STATE=$PWD/state TMPDIR=$PWD/tmp
QUICK=1 faultrun s.yaml --out first >/dev/null; rmdir state/turn1
mkfifo state/started; exec 3<>state/started
QUICK={} setsid faultrun {} --jobs 2 &
head -n {} <&3 > pids
kill -s {} -- {}$!; wait $!)",
                                           quick, command, quick == 0 ? 1 : 2, signal,
                                           signal == "INT" ? "-" : ""));
    CHECK(ran.status == status);
    CHECK_THAT(ran.err, has("interrupted; the finished runs are kept"));
    CHECK_THAT(ran.out, !has("did not come back"));
    CHECK(here.shell("for pid in $(cat pids); do grep State /proc/$pid/status; done | grep -v Z")
              .out.empty());
    CHECK(here.shell("ls -A tmp; ls state/torn-down").out == "state/torn-down\n");
    const Json summary = Json::parse(here.read("reports/summary.json"));
    CHECK(summary["runs"].size() == kept);
    CHECK_THAT(here.read("reports/junit.xml"), has("unfinished"));
    check_whole(here, "reports");
}

TEST_CASE("removing --out in mid-batch is an error, once a report is lost by it") {
    const Workspace here;
    // Each run removes the folder if there is a report in it.
    here.write("s.yaml", R"(run: 'true'
setup: if ls "$OUT"/*/report.json; then rm -r "$OUT"; fi
)");
    REQUIRE(here.shell("OUT=$PWD/out faultrun s.yaml --out first").status == 0);
    for (const std::string command : {"s.yaml --repeat 4", "replay first/s --repeat 4"}) {
        const Ran ran = here.shell("rm -rf out; OUT=$PWD/out faultrun " + command + " --out out");
        CHECK(ran.status == 4);
        CHECK_THAT(ran.err, has("removed from out while faultrun was running"));
        CHECK_THAT(here.read("out/junit.xml"), has(R"(type="incomplete")"));
    }
}
