// The kinds of trial that explore makes, and the places that it leaves alone.

#include "explore/searches.hpp"
#include "support/skip.hpp"

namespace faultrun::test {

namespace {

bool has_place(const Ran& ran, const std::string& part) {
    const Names places = values(ran.summary()["explore"]["grid"], "place");
    return std::ranges::any_of(places, [&](auto& it) { return it.find(part) != it.npos; });
}

// Gives the plan, and makes no trial.
Ran plan_of(const Workspace& here, const std::string& words) {
    return here.shell("faultrun explore --json --budget 1ms " + words);
}

}  // namespace

TEST_CASE("a disk that fills in the middle of a write finds an unchecked count") {
    const Workspace here;
    const Ran ran = run_explore(here, "--only inject=disk-full -- explored twice-careless");
    CHECK(values(ran.summary()["runs"], "name")
              .contains("explored, disk-full in mid-write at write out.bin"));
}

TEST_CASE("output of the right size with the wrong contents is a loss") {
    const Workspace here;
    const Ran ran = run_explore(here, "-- explored resender");
    CHECK(ran.run()["check"]["said"] == "stdout has other contents");
    check_replays(here, ran);
}

TEST_CASE("a sync that is only tried again loses what it should have saved") {
    const Workspace here;
    here.write("app.py", R"(import os
fd = os.open('out', os.O_WRONLY | os.O_CREAT)
os.write(fd, b'data')
try: os.fsync(fd)
except OSError: os.fsync(fd)
)");
    const Ran ran = run_explore(
        here, "--only inject=writeback-failed --file app.py -- /usr/bin/python3 -S app.py");
    REQUIRE(ran.status == 1);
    CHECK(ran.run()["outcome"] == "silent-loss");
}

TEST_CASE("a folder that cannot be read is tried") {
    const Workspace here;
    here.write("data/a", "");
    const Ran ran = run_explore(here, "--link data -- explored lister");
    REQUIRE(ran.summary()["runs"].size() == 1);
    CHECK_THAT(ran.run()["faults"][0]["text"].get<std::string>(), has("call=list path=data"));
    check_replays(here, ran);
}

TEST_CASE("a child that is held up shows a race, which is saved as a delay") {
    const Workspace here;
    const Ran ran = run_explore(here, "--only inject=delay -- explored racer");
    CHECK(ran.run()["outcome"] == "silent-loss");
    CHECK(ran.run()["faults"][0]["inject"] == "delay");
    check_replays(here, ran);
}

TEST_CASE("faults that are survived share a run") {
    const Workspace here;
    here.write("app.py", R"(import os
os.write(1, b'a' * 9000)
os.write(1, b'b' * 9000)
os.write(1, b'c' * 9000)
)");
    const std::string words = "--only inject=short --file app.py -- /usr/bin/python3 -S app.py";
    // All three lines lose data, and each is still found by itself.
    CHECK(run_explore(here, words).summary()["runs"].size() == 3);
    here.write("app.py", R"(import os
def put(data):
    while data: data = data[os.write(1, data):]
put(b'a' * 9000)
put(b'b' * 9000)
put(b'c' * 9000)
)");
    const Json tally = run_explore(here, "--depth 1 " + words).summary()["explore"];
    CHECK(values(tally["grid"], "outcome") == Names{"survived"});
    CHECK(tally["points"] == 3);
    // There are at most four baseline runs.
    CHECK(tally["runs"] <= 5);
}

TEST_CASE("each trial starts from the same files, whatever the last one did to them") {
    const Workspace here;
    for (const char* name : {"in/kept", "in/edited", "in/gone", "in/deep/moved"})
        here.write(name, "old\n");
    here.write("s.yaml", R"yaml(
files: [in]
setup: |
  test "$(cat in/kept in/edited in/gone in/deep/moved | uniq)" = old && test "$(find . | wc -l)" = 7 || exit 1
  stat -c '%i %z' in/kept >> "$SCENARIO_DIR/copies"
  cp -p in/edited stamp; echo new > in/edited; touch -r stamp in/edited; rm in/gone; mv in/deep away; chmod 0 away
run: [explored, careless]
)yaml");
    const Ran ran = run_explore(here, "s.yaml --allow silent-loss");
    CHECK(ran.status == 0);
    CHECK_FALSE(values(ran.summary()["explore"]["grid"], "outcome").contains("error"));
    // Two trials in a row had the very same copy.
    CHECK_FALSE(here.shell("uniq -d copies").out.empty());
}

TEST_CASE("the tools of a driver script are left alone, unless they are all that it runs") {
    const Workspace here;
    here.write("s.yaml", "run: seq 9 > list; explored careful; cat list");
    const Ran driven = plan_of(here, "s.yaml");
    CHECK(has_place(driven, "out.txt"));
    CHECK_FALSE(has_place(driven, "list"));
    CHECK(has_place(plan_of(here, "s.yaml --everything"), "list"));
    here.write("driver", "#!/usr/bin/env bash\nseq 9 > list; exec explored careful\n");
    here.shell("chmod +x driver");
    CHECK_FALSE(has_place(plan_of(here, "--file driver -- ./driver"), "list"));
    here.write("s.yaml", "run: seq 9 > list; cat list");
    CHECK(has_place(plan_of(here, "s.yaml"), "list"));
}

TEST_CASE("the waits and files of the JVM, Go and Node are left alone") {
    const Workspace here;
    here.write("Main.java", "class Main {}\n");
    here.write("a.go", "package main\n");
    here.write("node_modules/m/data.txt", "x");
    here.write(
        "a.js",
        "fs = require('fs'); fs.writeFileSync('out', fs.readFileSync('node_modules/m/data.txt'))");
    const auto [program, words, place] = GENERATE(table<std::string, std::string, std::string>({
        {"javac", "--file Main.java -- javac Main.java", "write Main.class"},
        {"gofmt", "--file a.go -- gofmt a.go", "read a.go"},
        {"node", "--file a.js --link node_modules -- node a.js", "write out"},
    }));
    if (here.shell("command -v " + program).status != 0) return skip(program + " is missing");
    const Ran ran = plan_of(here, "--jobs 2 " + words);
    CHECK(has_place(ran, place));
    for (const char* own :
         {"hsperfdata", "node_modules", "thread, at", "wait, at os::", "wait, at gofmt"})
        CHECK_FALSE(has_place(ran, own));
}

}  // namespace faultrun::test
