// --partition and merge.

#include <set>

#include "support/catch.hpp"
#include "support/faultrun.hpp"

using faultrun::test::Json;
using faultrun::test::Ran;
using faultrun::test::Workspace;

namespace {

using Texts = std::vector<std::string>;

Texts column(const Json& list, const char* key) {
    Texts all;
    for (const Json& item : list) all.push_back(item.at(key));
    return all;
}

std::multiset<std::string> trials(const Json& summary) {
    std::multiset<std::string> all;
    for (const Json& cell : summary["explore"]["grid"])
        all.insert(Json{cell["place"], cell["fault"], cell["occurrence"]}.dump());
    return all;
}

// Runs all the parts of s.yaml, into p1, p2 and so on.
void split(const Workspace& here, int count, const std::string& words = "s.yaml") {
    for (int index = 1; index <= count; ++index) {
        const std::string part = std::to_string(index);
        std::string command = "faultrun --partition " + part + '/' + std::to_string(count);
        here.shell(command.append(" --out p").append(part).append(" ").append(words));
    }
}

// As versions wrote it that did not say which part it is.
void unmark(const Workspace& here, const std::string& folder) {
    Json summary = Json::parse(here.read(folder + "/summary.json"));
    summary.erase("parts");
    here.write(folder + "/summary.json", summary.dump());
}

const std::string five_passes = "run: 'true'\nmatrix: {N: [1, 2, 3, 4, 5]}";

}  // namespace

TEST_CASE("merged parts are as one machine's reports, and replay with the parts gone") {
    const Workspace here;
    here.write("app", "#!/bin/sh\ncat data/in >&2; echo x > out || [ $N = 2 ] || exit 1\n");
    here.write("data/in", "carried");
    here.write("s.yaml", R"(run: [./app]
files: [app, data]
matrix: {N: [1, 2, 3, 4]}
faults: [{inject: ENOSPC, path: out}]
expect: {check: test -s out}
)");
    const Json whole = here.shell("chmod +x app; faultrun s.yaml --json --out whole").summary();
    split(here, 3);
    const Ran ran = here.shell("faultrun merge p3 p1/ p2/summary.json --out \"it's all\" --json");
    CHECK(ran.status == 1);
    CHECK(ran.out == here.read("it's all/summary.json"));
    const Json runs = ran.summary()["runs"];
    for (const char* key : {"name", "verdict", "signature"})
        CHECK(column(runs, key) == column(whole["runs"], key));
    CHECK(ran.summary()["missing"].empty());
    CHECK(runs[1] == Json::parse(here.read("it's all/s-n-2/report.json")));
    CHECK_THAT(here.read("it's all/junit.xml"),
               has(R"(tests="4" failures="1" errors="0")") && has("carried") && !has("p2/"));
    CHECK_THAT(here.read("it's all/index.html"), has("./s-n-2/replay.yaml") && !has("p2/"));
    CHECK_THAT(ran.err, has("silent-loss") && has("4 runs: 3 passed, 1 failed from 3 parts"));
    CHECK(here.shell("rm -r p? app data s.yaml; " + runs[1]["replay_command"].get<std::string>())
              .status == 0);
}

TEST_CASE("runs are split alike in any checkout, locale and order of files") {
    const Workspace here;
    for (const std::string checkout : {"one/", "elsewhere/zwölf/"}) {
        for (const std::string name : {"a", "B", "c", "_d", "é"})
            here.write(checkout + name + ".yaml", "run: 'true'\nmatrix: {D: ['${SCENARIO_DIR}']}");
    }
    here.shell("cd one; LC_ALL=C faultrun . --partition 1/2 --out ../p1");
    here.shell(
        "cd elsewhere; LC_ALL=C.UTF-8 faultrun $(ls -r */*.yaml) --partition 2/2 -j2 --out ../p2");
    const Ran ran = here.shell("faultrun merge p1 p2 --json");
    CHECK(ran.status == 0);
    std::string names;
    for (const std::string& name : column(ran.summary()["runs"], "name"))
        names += name.substr(0, name.find('['));
    CHECK(names == "B _d a c é ");
}

TEST_CASE("explorations are split alike, though the program's paths differ") {
    const Workspace here;
    const auto explore = [&](const std::string& checkout, const std::string& words) {
        here.write(checkout + "/s.yaml", "run: [cp, '${SCENARIO_DIR}/in', out]");
        here.write(checkout + "/in", "text");
        return here.shell("faultrun explore --budget 20m --json " + checkout + "/s.yaml " + words)
            .summary();
    };
    const auto faults = [](const Json& summary) {
        Texts all = column(summary["explore"]["grid"], "fault");
        std::ranges::sort(all);
        return all;
    };
    const Json whole = explore("a", "");
    const Json first = explore("a", "--partition 1/2 --out p1");
    CHECK(faults(explore("deep/b", "--partition 1/2 --jobs 2 --seed 5")) == faults(first));
    explore("c", "--partition 2/2 --out p2");
    const Json merged = here.shell("faultrun merge p1 p2 --json").summary();
    CHECK(merged["missing"].empty());
    CHECK(faults(merged) == faults(whole));
    CHECK(faults(first) != faults(whole));
}

TEST_CASE("merged explorations have every trial, and one run for each failure") {
    const Workspace here;
    const std::string words = "explore --budget 20m -- explored careless";
    const Json whole = here.shell("faultrun --json --out whole " + words).summary();
    split(here, 3, words);
    if (GENERATE(false, true)) {
        for (const char* part : {"p1", "p2", "p3"}) unmark(here, part);
    }
    const Ran ran = here.shell("faultrun merge p1 p2 p3 --json");
    CHECK(ran.status == 1);
    const Json merged = ran.summary();
    CHECK(trials(merged) == trials(whole));
    for (const char* count : {"points", "places", "untested"})
        CHECK(merged["explore"][count] == whole["explore"][count]);
    const auto signatures = [](const Json& summary) {
        const Texts all = column(summary["runs"], "signature");
        return std::multiset(all.begin(), all.end());
    };
    CHECK(signatures(merged) == signatures(whole));
    const Texts folders = column(merged["runs"], "report");
    for (const Json& cell : merged["explore"]["grid"]) {
        if (cell["outcome"] == "silent-loss")
            CHECK(std::ranges::count(folders, cell["report"].get<std::string>()) == 1);
    }
    CHECK(here.shell("faultrun replay --out again " + folders.at(0)).status == 0);
}

TEST_CASE("a program that explore could not use is no pass when merged, or merged again") {
    const Workspace here;
    split(here, 2, "explore -- false");
    const Ran ran = here.shell("faultrun merge p1 p2 --json");
    CHECK(ran.status == 3);
    CHECK(ran.summary()["runs"].size() == 1);
    CHECK(here.shell("faultrun merge reports --out again").status == 3);
}

TEST_CASE("a missing part is named in every format, and can be added later") {
    const Workspace here;
    here.write("s.yaml", five_passes);
    split(here, 6);
    const Ran ran =
        here.shell("GITHUB_ACTIONS=true GITHUB_STEP_SUMMARY=step faultrun merge p1 p5 --out some");
    CHECK(ran.status == 3);
    for (const std::string& text :
         {ran.err, ran.out, here.read("step"), here.read("some/summary.json"),
          here.read("some/junit.xml"), here.read("some/index.html")})
        CHECK_THAT(text, has("parts 2-4, 6 of 6 are missing"));
    CHECK_THAT(here.read("some/junit.xml"), has(R"(errors="1")"));
    // The sixth has no runs, but only its summary can say so.
    CHECK_THAT(here.shell("faultrun merge some p2 p3 p4").err, has("part 6 of 6 is missing"));
    CHECK(here.shell("faultrun merge some p2 p3 p4 p6").status == 0);
}

TEST_CASE("a folder of parts stands for them, and one without a summary is named") {
    const Workspace here;
    here.write("s.yaml", five_passes);
    split(here, 2);
    CHECK(here.shell("mkdir parts; mv p? parts; faultrun merge parts").status == 0);
    const Ran ran = here.shell("rm parts/p2/summary.json; faultrun merge parts");
    CHECK(ran.status == 3);
    CHECK_THAT(ran.err, has("part 2 of 2 is missing; there is no summary.json in parts/p2"));
}

TEST_CASE("parts of different work are no whole") {
    const Workspace here;
    here.write("s.yaml", five_passes);
    split(here, 2);
    const std::string other =
        GENERATE("faultrun s.yaml --repeat 2", "faultrun s.yaml --filter '*=[12]*' --filter '*=1*'",
                 "echo '\ntimeout: 9s' >> s.yaml; faultrun s.yaml");
    here.shell(other + " --partition 2/2 --out q2");
    const Ran ran = here.shell("faultrun merge p1 q2");
    CHECK(ran.status == 3);
    CHECK_THAT(ran.err, has("part 2 of 2 is missing beside p1; q2 is of different work"));
    // Two wholes go together, each run in a folder of its own.
    here.shell("faultrun " + other.substr(other.rfind("s.yaml")) + " --partition 1/2 --out q1");
    const Ran both = here.shell("faultrun merge p1 p2 q1 q2 --json");
    CHECK(both.status == 0);
    const Texts folders = column(both.summary()["runs"], "report");
    CHECK(std::set(folders.begin(), folders.end()).size() == folders.size());
}

TEST_CASE("an interrupted part is named") {
    const Workspace here;
    // The second run finds faultrun's process id, and interrupts it.
    here.write("s.yaml", R"(run: 'true'
matrix: {N: [1, 2]}
setup: if [ $N = 2 ]; then kill $FAULTRUN; sleep 100; fi
)");
    const std::string command = GENERATE("", "explore --budget 20m");
    here.shell("sh -c 'FAULTRUN=$$ exec faultrun " + command + " s.yaml --out p1'");
    const Ran ran = here.shell("faultrun merge p1");
    CHECK(ran.status == 3);
    CHECK_THAT(ran.err, has("part 1 of 1 (p1) was interrupted"));
    CHECK(here.shell("faultrun merge reports --out again").status == 3);
}

TEST_CASE("what cannot be merged is refused before anything is written") {
    const auto [command, said] = GENERATE(table<std::string, std::string>({
        {"faultrun merge p1 p2 p1", "part 1 of 2 is given twice"},
        {"faultrun s.yaml --partition 2/3 --out q; faultrun merge p1 q", "different splits"},
        {"faultrun merge p1 p2 --out ./p2", "would be written over"},
        {"faultrun merge nowhere", "no summary.json in nowhere"},
        {"faultrun merge p1/s-n-1", "one run's report"},
        {"truncate -s 100 p2/summary.json; faultrun merge p1 p2", "cut short"},
        {"echo [] > p2/summary.json; faultrun merge p1 p2", "not a summary of faultrun's"},
        {"sed -i 's/\"pass\"/\"fine\"/' p2/summary.json; faultrun merge p1 p2", "damaged"},
        {"sed -i 's/\"story\"/\"tale\"/' p2/summary.json; faultrun merge p1 p2", "damaged"},
        {"sed -i 's/\"format\": 1/\"format\": 9/' p2/summary.json; faultrun merge p1 p2", "newer"},
    }));
    const Workspace here;
    here.write("s.yaml", five_passes);
    split(here, 2);
    const Ran ran = here.shell(command);
    CHECK(ran.status == 2);
    CHECK_THAT(ran.err, has(said));
    CHECK_FALSE(exists(here.path() / "reports"));
}

TEST_CASE("stored reports that do not say which part they are still merge") {
    const Workspace here;
    here.write("s.yaml", five_passes);
    here.shell(
        "faultrun s.yaml --out p1; mkdir p2; cp -r \"$SOURCE_DIR/tests/cli/format-1\" p2/old");
    unmark(here, "p1");
    Json old = Json::parse(here.read("p2/old/report.json"));
    old["report"] = "reports/old";
    here.write("p2/summary.json", Json{{"format", 1}, {"runs", {old}}}.dump());
    const Ran ran = here.shell("faultrun merge p1 p2 --json");
    CHECK(ran.status == 1);
    CHECK(ran.summary()["runs"].size() == 6);
    CHECK_THAT(ran.err, has("p2 does not say which part it is"));
    CHECK(here.shell("faultrun replay reports/old --out again").status == 0);
    CHECK_THAT(here.shell("cp -r p1 copy; faultrun merge p1 copy").err, has("given twice"));
}

TEST_CASE("merging again replaces the earlier runs, and a run's lost folder is named") {
    const Workspace here;
    here.write("data/old", "");
    here.write("s.yaml", "run: 'true'\nfiles: data");
    here.shell("faultrun s.yaml --out p1; faultrun merge p1; mv data/old data/new");
    here.write("reports/s/notes.txt", "mine");
    CHECK(here.shell("faultrun s.yaml --out p1; faultrun merge p1").status == 0);
    CHECK(here.shell("ls reports/s/data").out == "new\n");
    CHECK(here.read("reports/s/notes.txt") == "mine");
    CHECK_THAT(here.shell("rm -r p1/s; faultrun merge p1").err, has("p1/s is gone"));
}

TEST_CASE("a run that can no longer be replayed makes the merge incomplete") {
    const auto [damage, says] = GENERATE(table<std::string, std::string>(
        {{"rm p1/s/replay.yaml", "p1/s lacks replay.yaml"},
         {"rm p1/s/data/in", "p1/s lacks data/in"},
         {"truncate -s 2 p1/s/data/in", "p1/s has a changed data/in"},
         {"rm p1/s/report.json", "p1/s lacks report.json"},
         {"rm -r p1/s", "p1/s is gone"}}));
    const Workspace here;
    here.write("data/in", "carried");
    here.write("s.yaml", "run: 'true'\nfiles: data");
    const Ran ran = here.shell("faultrun s.yaml --out p1; " + damage + "; faultrun merge p1");
    CHECK(ran.status == 3);
    CHECK_THAT(ran.err, has(says));
    CHECK_THAT(here.read("reports/junit.xml"), has(R"(type="incomplete")") && has(says));
}

TEST_CASE("a cut report.json is called damaged") {
    const Workspace here;
    here.write("s.yaml", "run: 'true'");
    here.shell("faultrun s.yaml --out p1; truncate -s 100 p1/s/report.json");
    for (const char* command : {"merge p1", "replay p1/s", "shrink p1/s"}) {
        const Ran ran = here.shell(std::string("faultrun ") + command);
        CHECK(ran.status == 2);
        CHECK_THAT(ran.err, has("p1/s/report.json is damaged") && has("cut short"));
    }
    CHECK(here.shell("test -e reports").status == 1);
}
