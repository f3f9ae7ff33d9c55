// What explore reports: one finding for each bug, its id, and the list of known ones.

#include "explore/searches.hpp"
#include "support/skip.hpp"

namespace faultrun::test {

namespace {

constexpr const char* two_unchecked_lines = R"(import os
def save(name):
    fd = os.open(name, os.O_WRONLY | os.O_CREAT)
    try: os.write(fd, b'a' * 4096)
    except OSError: pass
    try: os.write(fd, b'b' * 4096)
    except OSError: pass
save('out')
)";
constexpr const char* on_app = " --jobs 2 --file app.py -- /usr/bin/python3 -S app.py";

Names ids_of(const Ran& ran, const std::string& outcome) {
    Names ids;
    const Json summary = ran.summary();
    for (const Json& run : summary["runs"]) {
        if (run["outcome"] == outcome) ids.insert(run.at("id").get<std::string>());
    }
    return ids;
}

}  // namespace

TEST_CASE("each unchecked line is one finding, whose id outlasts edits elsewhere in the file") {
    const Workspace here;
    here.write("app.py", two_unchecked_lines);
    const Ran first = run_explore(here, std::string("--known known --update-known") + on_app);
    CHECK(first.status == 0);
    CHECK(ids_of(first, "silent-loss").size() == 2);
    CHECK(first.run()["triggers"].size() > 1);
    // The open is one crash, whichever fault it meets.
    CHECK(ids_of(first, "crash").size() == 1);
    CHECK_THAT(first.err, has("Crashes that name their cause") && has("OSError at app.py:3"));

    here.write("app.py", std::string("# A comment.\n\n") + two_unchecked_lines);
    const Ran again = run_explore(here, std::string("--known known") + on_app);
    CHECK(again.status == 0);
    CHECK(ids_of(again, "silent-loss") == ids_of(first, "silent-loss"));
    CHECK(again.run()["known"] == true);
    CHECK_THAT(here.read("reports/junit.xml"), has(R"(failures="0")"));
    CHECK(here.shell("faultrun merge reports --out merged").status == 0);
}

TEST_CASE("a bug is not hidden by a later one that the same full disk hits") {
    const Workspace here;
    here.write("app.py", R"(open('total', 'w').write('1' * 99)
try:
    with open('log', 'a') as log: log.write('done')
except OSError: pass
)");
    const Ran ran = run_explore(here, std::string("--only inject=disk-full") + on_app);
    CHECK(ids_of(ran, "silent-loss").size() == 2);
}

TEST_CASE("a new finding fails the search, and known ones that are gone are listed") {
    const Workspace here;
    here.write("known", "# Ours.\n0123456789ab  mended long ago\n");
    const Ran ran = run_explore(here, "--known known -- explored careless");
    CHECK(ran.status == 1);
    CHECK_THAT(ran.err, has("no longer found") && has("0123456789ab  mended long ago"));
    CHECK_THAT(here.read("reports/index.html"), has("; tried "));

    // A search of one part cannot tell that a finding is gone.
    run_explore(here, "--known known --update-known --only inject=EIO -- explored careless");
    CHECK_THAT(here.read("known"), has("0123456789ab") && has(ran.run()["id"].get<std::string>()));
    run_explore(here, "--known known --update-known -- explored careless");
    CHECK_THAT(here.read("known"), has("# Ours.") && !has("0123456789ab"));

    here.write("known", "# Ours.\n  0123 oops\n");
    const Ran wrong = here.shell("faultrun explore --known known -- explored careless");
    CHECK(wrong.status == 2);
    CHECK_THAT(wrong.err, has("known:2:3: '0123' is not the id of a finding"));
}

TEST_CASE("trials are chosen with --only and --skip") {
    const Workspace here;
    const auto tried = [&](const std::string& words) {
        return faults_tried(run_explore(here, words + " -- explored careless"));
    };
    CHECK(tried("--only 'inject=EIO path=out.txt'") == Names{"EIO"});
    CHECK(tried("--only call=open --skip inject=mount-lost") == Names{"fd-limit"});
    const Ran none = run_explore(here, "--only path=uot.txt -- explored careless");
    CHECK(none.status == 3);
    CHECK_THAT(none.err, has("--only matches none"));
}

TEST_CASE("a failure that was seen is confirmed after the budget has run out") {
    const Workspace here;
    // The first trial fails, and only ends when the budget is over.
    here.write("s.yaml", "run: echo x > out || sleep 1.2; exit 0");
    const Ran ran = here.shell("faultrun explore s.yaml --json --budget 1.2s --only call=write");
    INFO(ran.err);
    if (ran.summary()["explore"]["untested"] == ran.summary()["explore"]["points"])
        return skip("the baseline runs took the whole budget");
    CHECK(ran.status == 1);
    CHECK(ran.summary()["explore"]["untested"] > 0);
}

TEST_CASE("a replay says when the bug has been fixed") {
    const Workspace here;
    here.write("app.sh", "echo x > out; exit 0\n");
    here.write(
        "s.yaml",
        "run: [sh, '${APP}']\nfaults: {inject: EIO, path: out}\nexpect: {check: test -s out}");
    REQUIRE(here.shell("APP=$PWD/app.sh faultrun s.yaml").status == 1);
    here.write("app.sh", "echo x > out\n");
    const Ran ran = here.shell("APP=$PWD/app.sh faultrun replay reports/s --json");
    CHECK_THAT(ran.err, has("the bug seems fixed"));
    CHECK(ran.summary()["replay"]["fixed"] == true);
}

}  // namespace faultrun::test
