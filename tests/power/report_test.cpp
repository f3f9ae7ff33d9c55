// The story, the page, the saved state and the replay of a power cut.

#include "power/support.hpp"

namespace faultrun::test {

namespace {

Json saved_by(const Workspace& here, const std::string& python, const std::string& fault_keys = "",
              const std::string& invariant = "grep -qx -e old -e new f") {
    here.write("save.py", "import os\n" + python);
    return here
        .scenario("name: it\nrun: " PYTHON
                  " save.py\nfiles: [save.py]\nsetup: printf old > f\n"
                  "faults: [{inject: power-loss" +
                  fault_keys + "}]\nexpect: {invariant: '" + invariant + "'}")
        .run();
}

constexpr const char* by_rename = R"(t = os.open('f.tmp', os.O_CREAT | os.O_WRONLY)
os.write(t, b'new')
os.rename('f.tmp', 'f')
print('saved'))";

}  // namespace

TEST_CASE("the story names the lost write, the kept rename, the damage and the missing sync") {
    const Workspace here;
    const Json run = saved_by(here, by_rename);
    CHECK(run.at("outcome") == "broken-invariant");
    CHECK_THAT(section(run, "fault"), has("just after the program had ended") && has("'saved'"));
    CHECK_THAT(section(run, "lost"), has("the write of 3 bytes to f.tmp, at save.py:3"));
    CHECK_THAT(section(run, "but kept"), has("the rename of f.tmp to f, at save.py:4"));
    CHECK_THAT(section(run, "disk"), has("f is empty, and should have 3 bytes"));
    CHECK_THAT(section(run, "happens"), has("on XFS") && has("likely"));
    CHECK(section(run, "advice") == "sync f.tmp before the rename at save.py:4\n");
    CHECK_THAT(here.read("reports/index.html"), has("class=\"cut fail reported\"") &&
                                                    has("class=\"call lost\"") && has("save.py:4"));
}

TEST_CASE("the story blames the write that matters, even if few states are tried") {
    const Json run = saved_by({},
                              std::string("open('other', 'w').write('x')\n") + by_rename +
                                  "\nopen('last', 'w').write('x')",
                              ", after: exit, states: 3");
    CHECK(run.at("states").at("tried") == 3);
    CHECK(section(run, "advice") == "sync f.tmp before the rename at save.py:5\n");
}

TEST_CASE("a rewrite in place needs no lost write, and no sync mends it") {
    const Json run = saved_by(
        {}, "f = os.open('f', os.O_WRONLY | os.O_TRUNC)\nos.write(f, b'new')\nos.fsync(f)");
    CHECK_THAT(section(run, "happens"), has("kill -9"));
    CHECK_THAT(section(run, "disk"), has("f is empty"));
    CHECK_THAT(section(run, "advice"),
               has("the truncation at save.py:2 destroys the old contents"));
}

TEST_CASE("the story says when only posix allows the state") {
    const std::string python = "os.link('f', 'g')\nos.unlink('f')";
    const std::string invariant = "test -e f -o -e g";
    CHECK(saved_by({}, python, "", invariant).at("verdict") == "pass");
    const Json run = saved_by({}, python, ", model: posix", invariant);
    CHECK_THAT(section(run, "happens"), has("not on ext4 or XFS"));
    CHECK_THAT(section(run, "advice"),
               has("after the link at save.py:2, before the removal at save.py:3"));
}

TEST_CASE("the report carries the state, and replays only that one") {
    const Workspace here;
    const Json run = saved_by(here, by_rename);
    CHECK(
        here.shell("test -f reports/it/disk-state/f && ! test -s reports/it/disk-state/f").status ==
        0);
    CHECK_THAT(here.read("reports/it/replay.yaml"), has(run.at("cut").at("state")));
    const Ran replayed = here.shell("faultrun replay reports/it --json --out again");
    CHECK(replayed.status == 0);
    CHECK(replayed.run().at("states").at("tried") == 1);

    SECTION("once the program is mended, the state is harmless") {
        here.shell("sed -i 's/^os.rename/os.fsync(t); &/' reports/it/save.py");
        CHECK(here.shell("faultrun reports/it/replay.yaml --out again").status == 0);
    }
    SECTION("a program that lacks the pinned calls gets all its states") {
        here.shell("sed -i 's/state: .*/state: rename-0000-9/' reports/it/replay.yaml");
        const Json other = here.shell("faultrun reports/it/replay.yaml --json --out again").run();
        CHECK(other.at("outcome") == "broken-invariant");
        CHECK_THAT(section(other, "note"), has("does not have the pinned state"));
    }
    SECTION("a later report takes the state away") {
        CHECK(saved_by(here, by_rename, "", "true").at("report") == "reports/it");
        CHECK(here.shell("test -e reports/it/disk-state").status == 1);
    }
}

TEST_CASE("a state's files and names are safe to pass on") {
    const Workspace here;
    here.write("s.yaml", R"(
name: it
run: echo "$API_TOKEN" > key; sync; echo x > '<b>&'
faults: [{inject: power-loss}]
expect: {check: test -s '<b>&'})");
    CHECK(here.shell("API_TOKEN=hunter2hunter2 faultrun s.yaml").status == 1);
    CHECK(here.shell("grep -r hunter2 reports").status == 1);
    CHECK_THAT(here.read("reports/index.html"), has("&lt;b&gt;&amp;") && !has("<b>&<"));
}

TEST_CASE("explore finds older data destroyed, with no check") {
    const auto [command, harm] = GENERATE(table<std::string, std::string>({
        {"gzip in.txt", "in.txt is gone, and its copy in.txt.gz is not whole"},
        {"sed -i s/1/2/ in.txt",
         "in.txt was there before, and is now none of the complete versions"},
        {"sort -o in.txt in.txt", "in.txt was there before"},
        {"gzip --synchronous in.txt", ""},
        {"gzip -k in.txt", ""},
        {"sed -i.bak s/1/2/ in.txt", ""},
        {"mv in.txt other.txt", ""},
        {"sh -c 'cat in.txt; rm in.txt'", ""},
        {"sh -c 'cat in.txt; seq 3000 >> in.txt'", ""},
        {"sh -c 'cat in.txt; seq 3000 > in.txt'", ""},
        {"sed -i s/1/2/ app.log", ""},
    }));
    CAPTURE(command);
    const Workspace here;
    const Ran ran = here.shell(
        "seq 3000 | tee in.txt > app.log; faultrun explore --json --only inject=power-loss "
        "--file in.txt --file app.log -- " +
        command);
    INFO(ran.err);
    const Json cuts = ran.summary().at("runs");
    REQUIRE(cuts.size() == (harm.empty() ? 0 : 1));
    if (harm.empty()) return;
    CHECK(cuts[0].at("outcome") == "broken-invariant");
    CHECK_THAT(section(cuts[0], "harm"), has(harm));
    CHECK(here.shell(cuts[0].at("replay_command")).status == 0);
}

TEST_CASE("explore cuts with the scenario's invariant or recovery, and never in a workdir") {
    const auto [yaml, outcome] = GENERATE(table<std::string, std::string>({
        {"expect: {invariant: 'test ! -e f || test -s f'}", "broken-invariant"},
        {"recover: test ! -e f || test -s f", "unrecoverable"},
        {"expect: {check: test -s f}", ""},
        {"workdir: .\nexpect: {invariant: 'test ! -e f || test -s f'}", ""},
    }));
    CAPTURE(yaml);
    const Workspace here;
    here.write("s.yaml", "run: echo x > t; mv t f\n" + yaml);
    const Json runs =
        here.shell("faultrun explore s.yaml --json --only inject=power-loss").summary().at("runs");
    CHECK((runs.empty() ? "" : runs.at(0).at("outcome").get<std::string>()) == outcome);
}

}  // namespace faultrun::test
