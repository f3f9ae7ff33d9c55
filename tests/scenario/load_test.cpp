#include <csignal>

#include "scenario/keys.hpp"
#include "scenario/support.hpp"
#include "sys/fd.hpp"

namespace faultrun::scenario::test {

using namespace std::chrono_literals;

TEST_CASE("a scenario needs only `run`") {
    const Scenario s = load("run: echo $HOME ${NOT_SET}\nfaults:\nexpect:\n", "/a/my test.yml");
    CHECK(s.name == "my test");
    CHECK(s.directory == "/a");
    CHECK(std::get<ShellCommand>(s.run).text == "echo $HOME ${NOT_SET}");
    CHECK(s.timeout == 60s);
    CHECK(s.success == std::vector{0});
    CHECK(s.baseline);
    CHECK(s.faults.empty());
    CHECK(s.expect == Expectation{});
}

TEST_CASE("every key is read, in any case") {
    const Scenario s = load(R"(
Name: one
DESCRIPTION: >
  two
run: [app, no, 010, 1.10, ~, null, '']
build: make ${B}
setup: mkdir ${S}
teardown: rm ${T}
env: {A: 1, b: }
stdin: in.txt
stdout: logs/out.txt
stderr: /dev/null
timeout: 1m 30 s
seed: 18_446_744_073_709_551_615
success: [0, 3]
baseline: No
faults:
  - {inject: eio, process: 1.10, fd: [STDOUT, 7]}
expect:
  outcome: [Busy-Loop, crash]
  exit: [1, sigabrt, TERM]
  stdout: a,b
  stderr: [c+, d]
  check: test ${C}
  invariant: test ${I}
  grace: 0.25
)");
    CHECK(s.name + s.description == "onetwo");
    CHECK(std::get<Argv>(s.run) == Argv{"app", "no", "010", "1.10", "~", "null", ""});
    CHECK(s.build + s.setup + s.teardown == "make ${B}mkdir ${S}rm ${T}");
    CHECK(s.env == Variables{{"A", "1"}, {"b", ""}});
    CHECK(s.stdin_file + s.stdout_file + s.stderr_file == "in.txtlogs/out.txt/dev/null");
    CHECK(s.timeout == 90s);
    CHECK(s.seed == UINT64_MAX);
    CHECK(s.success == std::vector{0, 3});
    CHECK_FALSE(s.baseline);
    CHECK(s.faults.at(0).text == "EIO fd=STDOUT,7 process=1.10");
    CHECK(s.faults.at(0).selector.process == "1.10");
    CHECK(s.expect.outcomes == std::vector{Outcome::busy_loop, Outcome::crash});
    CHECK(s.expect.exits == std::vector<sys::Exit>{{1, 0}, {0, SIGABRT}, {0, SIGTERM}});
    CHECK(s.expect.stdout_patterns == Argv{"a,b"});
    CHECK(s.expect.stderr_patterns == Argv{"c+", "d"});
    CHECK(s.expect.check + s.expect.invariant == "test ${C}test ${I}");
    CHECK(s.expect.grace == 250ms);
}

TEST_CASE("variables come from the matrix, env, SCENARIO_DIR and the environment") {
    const Scenario s = load(R"(
matrix: {M: [m]}
env: {M: hidden, FIRST: '${LATER}!', LATER: '${M}${SECRET}', PATH: 'bin:${PATH}', NIL: ''}
run: ['${M}', '${FIRST}', '${PATH}', '${SCENARIO_DIR}', '${NO:-${M}}', '${EMPTY:-d}', '${NIL:-e}',
      '${SECRET:-${NO}}', '$${M}', '$$${M}', '${1} ${#x} $M ${M%x} $$']
)",
                            "/a/t.yaml");
    CHECK(std::get<Argv>(s.run) == Argv{"m", "mhunter2!", "bin:/bin", "/a", "m", "d", "e",
                                        "hunter2", "${M}", "$${M}", "${1} ${#x} $M ${M%x} $$"});
    CHECK(s.matrix == Variables{{"M", "m"}});
    CHECK(s.env.at(0) == std::pair<std::string, std::string>{"FIRST", "mhunter2!"});
}

TEST_CASE("inherited values stay out of all that reports show") {
    const Scenario s = load(R"(
name: ${N} ${SECRET}
description: ${TOKEN}
matrix: {N: [2], KEY: ['${SECRET}']}
env: {TOKEN: 't-${SECRET}'}
run: app
faults: [{inject: EIO, path: '${TOKEN}', nth: '${N}'}]
)");
    CHECK(s.name == "2 ${SECRET} [KEY=${SECRET}]");
    CHECK(s.description == "t-${SECRET}");
    CHECK(s.faults.at(0).text == "EIO path=t-${SECRET} nth=2");
    CHECK(s.faults.at(0).selector.path == "t-hunter2");
    CHECK_THAT(
        mistake("run: a\ntimeout: ${SECRET}\nsuccess: 1,${SECRET}\nexpect:\n  stdout: (${SECRET}"),
        has("is not a duration") && has("is not a regex") && !has("hunter2"));
}

TEST_CASE("a matrix gives a run for each combination") {
    Argv names;
    for (const Scenario& s : load_all("run: a\nmatrix: {A: [1, 2], B: [x, y], C: z}")) {
        names.push_back(s.name);
    }
    CHECK(names ==
          Argv{"t [A=1, B=x, C=z]", "t [A=1, B=y, C=z]", "t [A=2, B=x, C=z]", "t [A=2, B=y, C=z]"});
}

TEST_CASE("files keep their relative paths, and those from outside their base names") {
    const Folder folder(
        {"s/a.py", "s/.b.py", "s/src/c.py", "s/src/deep/d.py", "s/e[1].txt", "up/f", "up/a.py"});
    const std::string file = folder / "s/t.yaml";
    const auto destinations = [&](const std::string& files) {
        Argv found;
        for (const CarriedFile& carried : load("run: a\nfiles: " + files, file).files) {
            CHECK(std::filesystem::exists(carried.source));
            found.push_back(carried.destination);
        }
        return found;
    };
    CHECK(destinations("[./a.py, a.py, src/, src/deep/../c.py]") ==
          Argv{"a.py", "src", "src/c.py"});
    CHECK(destinations("'**/*.py'") == Argv{"a.py", "src/c.py", "src/deep/d.py"});
    CHECK(destinations("e[1].txt") == Argv{"e[1].txt"});
    CHECK(destinations("[../up/f, ../up, '${SCENARIO_DIR}/src/*.py']") == Argv{"f", "up", "c.py"});
    CHECK(destinations(".") == Argv{".b.py", "a.py", "e[1].txt", "src"});
    CHECK(load("run: a\nworkdir: ../up/", file).workdir == folder / "up");

    CHECK_THAT(mistake("run: a\nfiles: a.pu", file), has("did you mean 'a.py'?"));
    CHECK_THAT(mistake("run: a\nfiles: '*.c'", file), has("matches no file"));
    CHECK_THAT(mistake("run: a\nfiles: [a.py, ../up/a.py]", file), has("a second 'a.py'"));
    CHECK_THAT(mistake("run: a\nfiles: a.py\nworkdir: src", file), has("cannot be used together"));
    CHECK_THAT(mistake("run: a\nworkdir: a.py", file), has("is not a folder"));
    CHECK_THAT(mistake("run: a\nworkdir: gone", file), has("does not exist"));
}

TEST_CASE("an entry of files that begins with ! leaves out what it matches") {
    const Folder folder(
        {"s/a.py", "s/b.log", "s/!c", "s/data/big", "s/data/small", "up/f", "up/g"});
    const std::string file = folder / "s/t.yaml";
    const auto taken = [&](const std::string& files) {
        const Scenario scenario = load("run: a\nfiles: " + files, file);
        Argv found;
        for (const CarriedFile& carried : scenario.files) found.push_back(carried.destination);
        return found;
    };
    CHECK(taken("[., '!data/**', '!*.log']") == Argv{"!c", "a.py"});
    CHECK(taken("['!./data/', '!*.log', ., '!absent']") == Argv{"!c", "a.py"});
    CHECK(taken("[a.py, b.log, '!b.log']") == Argv{"a.py"});
    CHECK(taken("['*', '!data', 'data/s*', '!?.*']") == Argv{"!c", "data/small"});
    CHECK(taken("['../up/*', '!../up/g']") == Argv{"f"});
    CHECK(taken("'!c'") == Argv{"!c"});
    CHECK(load("run: a\nfiles: [../up, '!../up/g']", file).excluded == Argv{"up/g"});
    CHECK(load("run: a\nfiles: [data, '!data/big']\nlinks: data/big", file).links.size() == 1);
    CHECK(load("run: a\nlinks: ['data/*', '!data/big']", file).links.size() == 1);

    CHECK_THAT(mistake("run: a\nfiles: '!data'", file), has("only says what to leave out"));
    CHECK_THAT(mistake("run: a\nfiles: [., '!']", file), has("does not say what to leave out"));
    CHECK_THAT(mistake("run: a\nlinks: [data, '!data/big']", file), has("left out of the link"));
    CHECK_THAT(mistake("run: a\nfiles: [., !data/**]", file),
               has("put the value in quotes") && !has("is empty"));
}

TEST_CASE("a fault may be written as for --inject, also in a matrix") {
    const auto runs = load_text(
        "run: a\nports: P\nmatrix: {F: [EIO, 'peer-reset local=*:${P}']}\nfaults: ['${F}', short "
        "bytes=2]",
        "t.yaml", {});
    REQUIRE(runs.size() == 2);
    CHECK(runs[0].faults.at(0).text == "EIO");
    CHECK(runs[1].faults.at(0).selector.local == "*:${P}");
    CHECK(runs[1].faults.at(1).effect == Effect{Short{2}});
    CHECK_THAT(mistake("run: a\nfaults:\n- EIO pth=a"), has(":3:7: unknown key 'pth'"));
    CHECK_THAT(mistake("run: a\nfaults:\n- \"EIO path='a\""),
               has(":3:13: this quote is never closed"));
}

TEST_CASE("load_file reads a file, and says why it cannot") {
    const Folder folder({});
    std::ofstream(folder / "x.yaml") << "run: [a]\n";
    CHECK(load_file(folder / "x.yaml", {}).at(0).name == "x");
    CHECK_THROWS_WITH(load_file(folder / "y.yaml", {}), has("y.yaml") && has("No such file"));
    CHECK_THROWS_WITH(load_file(folder / ".", {}), has("Is a directory"));
    CHECK_THROWS_WITH(load_file("/dev/zero", {}), has("larger than 1 MiB"));
}

TEST_CASE("files are read as people save them") {
    const auto wide = [](std::u16string_view text, bool big_endian) {
        std::string bytes;
        for (const char16_t unit : text) {
            bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
            bytes += static_cast<char>(big_endian ? unit : unit >> 8);
        }
        return bytes;
    };
    const std::u16string utf16 = u"run: [\u00e9\U0001f600]\r\ntimeout: 5s\r\n";
    for (const std::string& text : Argv{
             "\ufeffrun: [\u00e9\U0001f600]\r\ntimeout: 5\u00a0s\r\n",
             "run: [\u00e9\U0001f600]\rtimeout: 5 Seconds\r",
             "---\n# caf\xe9\nrun: [\u00e9\U0001f600]  # why\ntimeout: 5_000ms\n...\n---\n",
             R"({"run":["\u00e9\ud83d\ude00"],"timeout":5.0,"seed":null,"$schema":1})",
             "{\n\t\"run\": [\"\u00e9\U0001f600\"],\n\t\"timeout\": \"5s\"\n}",
             "x-a: &a {TIMEOUT: 1s, run: [\u00e9\U0001f600]}\n<<: *a\ntimeout: !!str 5",
             wide(u"\ufeff" + utf16, false),
             wide(u"\ufeff" + utf16, true),
             wide(utf16, false),
             wide(utf16, true),
         }) {
        CAPTURE(text);
        const Scenario s = load(text);
        CHECK(std::get<Argv>(s.run) == Argv{"\u00e9\U0001f600"});
        CHECK(s.timeout == 5s);
    }
}

TEST_CASE("the escapes that PyYAML writes are read") {
    CHECK(std::get<Argv>(load(R"(run: ["a\_b\N\xE9"])").run) == Argv{"a\u00a0b\xc2\x85\u00e9"});
}

TEST_CASE("a map's own keys override merged ones, and earlier merges later ones") {
    const Scenario s = load(R"(
run: a
x-place: &place {path: b, call: read, nth: 7}
faults:
  - &first {inject: EIO, path: a, nth: 2}
  - {<<: [*first, *place], nth: 3}
)");
    CHECK(s.faults.at(1).text == "EIO call=read path=a nth=3");
}

TEST_CASE("durations for options are read as in scenarios") {
    CHECK(parse_duration_option("--budget", "1.5m") == 90s);
    CHECK(parse_duration_option("--budget", "forever") == forever);
    CHECK_THROWS_WITH(parse_duration_option("--budget", "soon"), has("--budget: 'soon' is not a"));
}

TEST_CASE("the reference names every key, and its examples load") {
    const std::string page = sys::read_file(FAULTRUN_REFERENCE).value_or("");
    for (const Level level : {Level::scenario, Level::fault, Level::trigger, Level::expect,
                              Level::service, Level::ready}) {
        for (const Key& key : keys(level)) CHECK_THAT(page, has("`" + std::string(key.name) + "`"));
    }
    const auto each_between = [&](const std::string& open, const std::string& close, auto check) {
        REQUIRE(page.find(open) != std::string::npos);
        for (auto at = page.find(open); at != std::string::npos; at = page.find(open, at)) {
            at += open.size();
            check(page.substr(at, page.find(close, at) - at));
        }
    };
    const Folder folder({"export.py"});
    each_between("```yaml\n", "```", [&](const std::string& text) {
        CHECK(mistake(text, folder / "t.yaml") == "no mistake");
    });
    each_between("--inject \"", "\"",
                 [](const std::string& text) { CHECK_NOTHROW(parse_inject(text)); });
}

}  // namespace faultrun::scenario::test
