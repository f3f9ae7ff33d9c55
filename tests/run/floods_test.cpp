// Programs that print far more than is kept.

#include <fmt/core.h>

#include "support/catch.hpp"
#include "support/faultrun.hpp"

using faultrun::test::Json;
using faultrun::test::Ran;
using faultrun::test::Workspace;

namespace {

constexpr std::size_t each_end = 2 << 20;
constexpr std::size_t flood_bytes = 80'000'000;

// A command that prints that many bytes, in many lines or as part of one.
std::string flood(bool lines) {
    return fmt::format("{} | head -c {}",
                       lines ? "yes " + std::string(99, 'x') : R"(tr '\0' x </dev/zero)",
                       flood_bytes);
}

// Runs faultrun with 64 MiB of anonymous memory for each process.
Ran in_little_memory(const Workspace& here, const std::string& arguments) {
    return here.shell("ulimit -d 65536 && faultrun " + arguments);
}

}  // namespace

TEST_CASE("a flood is cut to its ends, and every report says by how much") {
    const std::string stream = GENERATE("stdout", "stderr");
    const bool to_file = GENERATE(false, true);
    CAPTURE(stream, to_file);
    const Workspace here;
    here.write("s.yaml", fmt::format("run: (echo first; {}; echo last) >&{}\n{}expect: {{exit: 1}}",
                                     flood(true), stream == "stdout" ? 1 : 2,
                                     to_file ? stream + ": log\n" : ""));
    const Ran ran = in_little_memory(here, "s.yaml --json");
    const std::size_t total = flood_bytes + 11;
    const std::size_t left_out = ran.run()["left_out"][stream];
    const std::string gap = fmt::format("\n[{} bytes left out]\n", left_out);
    const std::string kept = here.read("reports/s/" + stream + ".txt");
    CHECK(kept.starts_with("first\nxxx"));
    CHECK(kept.ends_with("xxx\nlast\n"));
    CHECK(kept.find(gap) <= each_end);
    CHECK(kept.size() - gap.size() + left_out == total);
    CHECK(kept.size() - gap.size() <= 2 * each_end);
    CHECK_THAT(here.read("reports/junit.xml"), has(fmt::format("[{} bytes", total - (8 << 10))));
    CHECK_THAT(here.read("reports/index.html"), has(fmt::format("[{} bytes", total - (16 << 10))));
}

TEST_CASE("expectations see the middle of a flood, and match across all of it") {
    const bool lines = GENERATE(true, false);
    const Workspace here;
    here.write("print",
               fmt::format("printf first; {0}; printf middle; {0}; printf last", flood(lines)));
    here.write("s.yaml", fmt::format(R"(
run: sh print; sh print >&2
files: print
expect:
  stdout: [middle, '(?s)\Afirst.*middle.*last\z']
  stderr: [middlex, '\Ax|x\z']
  check: test $(wc -c) = {}
  invariant: test $(tail -c 4) = last
)",
                                     2 * flood_bytes + 15));
    const Ran ran = in_little_memory(here, "s.yaml --json");
    CHECK(ran.run()["outcome"] == "survived");
    // No place at which the text was cut or paged passes for the start or end of anything.
    CHECK_THAT(ran.run()["headline"], has("but stderr has no '\\Ax|x\\z'"));
}

TEST_CASE("a trigger sees every line of a flood whole") {
    const bool lines = GENERATE(true, false);
    const Workspace here;
    here.write("s.yaml", fmt::format(R"(
run: |
  printf a; {}; echo early >> log; echo z; echo late >> log; cat log
faults:
  - {{inject: ENOSPC, path: log, after: {{output: '^(ax+)?z$'}}}}
expect: {{check: test $(cat log) = early}}
)",
                                     flood(lines)));
    CHECK(in_little_memory(here, "s.yaml").status == 0);
}

TEST_CASE("a trigger sees the lines within one huge write") {
    const Workspace here;
    here.write("app.py", fmt::format(R"(import os
part = b"x" * 99 + b"\n"
block = part * {}
os.writev(1, [block] * 50 + [b"mark\n"] + [block] * 50)
open("log", "w").write("x")
)",
                                     flood_bytes / 10'000));
    here.write("s.yaml", R"(
run: [python3, app.py]
files: app.py
faults: [{inject: ENOSPC, path: log, after: {output: ^mark$}}]
)");
    CHECK(in_little_memory(here, "s.yaml --json").run()["faults"][0]["fired"] == 1);
}

TEST_CASE("an exception in the middle of a flood is read") {
    const Workspace here;
    here.write("app.py", R"(import os, traceback
def flood():
    for _ in range(100): os.write(2, (b"x" * 99 + b"\n") * 1000)
flood()
try: 1 / 0
except ZeroDivisionError: traceback.print_exc()
flood()
os._exit(1)
)");
    const Json run = here.scenario("run: [python3, app.py]\nfiles: app.py").run();
    CHECK(run["outcome"] == "crash");
    CHECK(run["exceptions"][0]["type"] == "ZeroDivisionError");
    CHECK(here.read("reports/s/stderr.txt").find("ZeroDivisionError") == std::string::npos);
}

TEST_CASE("explore notices a loss in the middle of a flood") {
    const Ran ran =
        Workspace().shell(R"(faultrun explore -- perl -e 'syswrite STDOUT, "x" x 3e6 for 1..3')");
    CHECK_THAT(ran.out, has("stdout has 6004096 bytes, and needs 9000000"));
}

TEST_CASE("a flood that nothing will read takes no room on the disk") {
    const Workspace here;
    here.write("s.yaml", fmt::format(R"(
setup: {0}
run: {0}; {0} >&2
)",
                                     flood(true)));
    // No file may grow past 5 MiB.
    CHECK(here.shell("ulimit -f 10240; faultrun s.yaml").status == 0);
}

TEST_CASE("a shell step that fails is quoted by its first and last lines") {
    const int count = GENERATE(100, 1'000'000);
    const Workspace here;
    const std::string error =
        here.scenario(fmt::format("setup: seq {}; exit 2\nrun: 'true'", count)).run()["error"];
    const std::string left_out = here.shell(fmt::format("seq 11 {} | wc -c", count - 20)).out;
    CHECK_THAT(error, has("setup failed: exit 2\n1\n2\n") &&
                          has(fmt::format("\n10\n[{} bytes left out]\n{}\n", std::stol(left_out),
                                          count - 19)));
    CHECK(error.ends_with(std::to_string(count)));
}

TEST_CASE("a credential that the gap cuts in two is in neither end") {
    const Workspace here;
    here.write("s.yaml", fmt::format("run: pad() {{ head -c {} /dev/zero; }}; pad; printf "
                                     "$MY_TOKEN$MY_TOKEN; pad",
                                     each_end - 8));
    here.shell("MY_TOKEN=abcdefghijklmnop faultrun s.yaml");
    CHECK(here.shell("tr -d '\\0' < reports/s/stdout.txt").out == "\n[32 bytes left out]\n");
}

TEST_CASE("injections and the timeline keep both ends, and count the rest") {
    const Json run = Workspace()
                         .scenario(R"(
run: for i in $(seq 3000); do echo > $((i % 2)).txt; done 2>/dev/null; true
faults: [{inject: ENOSPC, path: '*.txt', times: forever}]
)")
                         .run();
    const Json& injections = run["injections"];
    CHECK(injections.size() <= 1000);
    CHECK(injections.front()["nth"] == 1);
    CHECK(injections.back()["nth"] == 3000);
    CHECK(injections.size() + run["left_out"]["injections"].get<std::size_t>() == 3000);
    CHECK(run["timeline"].front()["kind"] == "injection");
    CHECK(run["timeline"].back()["text"] == "exit 0");
    CHECK(run["timeline"].size() + run["left_out"]["timeline"].get<std::size_t>() == 3001);
}

TEST_CASE("a crash is known however many exceptions children raise around it") {
    const Workspace here;
    here.write("app.py", R"(import os, traceback
def complain(times):
    for _ in range(times):
        try: 1 / 0
        except ZeroDivisionError: os.write(2, traceback.format_exc().encode())
for times in 600, 1, 1000:
    if times == 1: complain(1)
    elif os.fork() == 0: complain(times); os._exit(0)
    else: os.wait()
os._exit(1)
)");
    const Json run = here.scenario("run: [python3, app.py]\nfiles: app.py").run();
    CHECK(run["outcome"] == "crash");
    CHECK(run["exceptions"].size() <= 1000);
    CHECK_THAT(run["notes"].dump(), has("more exceptions than are kept"));
}
