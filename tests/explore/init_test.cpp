#include "explore/searches.hpp"
#include "run/helpers/port_lease.hpp"
#include "scenario/load.hpp"

namespace faultrun::test {
namespace {

Scenario drafted(const Workspace& here, const std::string& command) {
    const Ran ran = here.shell(command);
    INFO(ran.out << ran.err);
    REQUIRE(ran.status == 0);
    return scenario::load_file(here.path() / "faultrun.yaml", {{"PATH", "/bin"}}).at(0);
}

Names destinations_of(const std::vector<CarriedFile>& files) {
    Names all;
    for (const CarriedFile& file : files) all.insert(file.destination);
    return all;
}

void check_three_faults_fire(const Workspace& here) {
    const Json summary = here.shell("faultrun faultrun.yaml --json").summary();
    INFO(here.read("faultrun.yaml"));
    REQUIRE(summary["runs"].size() == 3);
    for (const Json& run : summary["runs"]) {
        INFO(run["headline"]);
        CHECK((run["verdict"] == "pass" || run["verdict"] == "fail"));
        CHECK(run["faults"].size() == 1);
    }
}

TEST_CASE("init takes the files that a Python project uses, and links its virtualenv") {
    const Workspace here;
    for (const char* name : {"pkg/__init__.py", "pkg/a.py", "pkg/on_error.py", "docs/a.md", "notes",
                             "data/small.csv", "data/other.csv", "shards/1", "a [1].json"})
        here.write(name, "");
    here.write("out/state", "old");
    here.write("train.py", R"(import os, sys, tempfile
import installed, pkg.a
for name in sys.argv[1], "data/big", "data/small.csv":
    open(name).read(1)
assert os.listdir("shards") == ["1"]
fd, temporary = tempfile.mkstemp(dir="out")
os.write(fd, b"new")
os.replace(temporary, "out/state")
)");
    const Scenario scenario = drafted(here, R"(
        /usr/bin/python3 -m venv --without-pip .venv && . .venv/bin/activate
        touch "$(echo .venv/lib/*/site-packages)/installed.py" && truncate -s 20M data/big
        faultrun init -- python train.py "$PWD/a [1].json")");
    CHECK(destinations_of(scenario.files) ==
          Names{"a [1].json", "data/small.csv", "pkg", "shards", "train.py"});
    CHECK(destinations_of(scenario.links) == Names{".venv", "data/big"});
    CHECK(scenario.setup == "mkdir -p out");
    CHECK(here.read("out/state") == "old");
    check_three_faults_fire(here);
}

TEST_CASE("init takes a compiled program and its input, and copies a large file that is changed") {
    const Workspace here;
    const Scenario scenario = drafted(here, R"(
        cp /usr/bin/tee app && seq 5000 >in.txt && truncate -s 5M log
        faultrun init -- ./app -a log <in.txt)");
    CHECK(destinations_of(scenario.files) == Names{"app", "in.txt", "log"});
    CHECK(scenario.links.empty());
    CHECK(std::filesystem::file_size(here.path() / "log") == 5 << 20);
    check_three_faults_fire(here);
}

TEST_CASE("init gives a server a free port, ready and a workload") {
    const Workspace here;
    here.write("index.html", "hello");
    const run::PortLease lease({"PORT"});
    const Scenario scenario =
        drafted(here, "faultrun init -- /usr/bin/python3 -m http.server -b 127.0.0.1 " +
                          lease.ports().at(0).second);
    CHECK(scenario.ready.port == "${PORT}");
    CHECK(scenario.is_server());
    CHECK(destinations_of(scenario.files) == Names{"index.html"});
    check_three_faults_fire(here);
}

TEST_CASE("init writes over nothing, and writes nothing for a command that fails") {
    const Workspace here;
    here.write("faultrun.yaml", "mine");
    CHECK(here.shell("faultrun init -- true").status == 2);
    CHECK(here.read("faultrun.yaml") == "mine");
    CHECK(here.shell("faultrun init sub/b.yaml -- true").status == 2);

    const Ran failed = here.shell("faultrun init b.yaml -- cat absent");
    CHECK(failed.status == 3);
    CHECK_THAT(failed.err, has("cat: absent"));
    CHECK(here.shell("faultrun init b.yaml -- ./absent").status == 4);
    CHECK_FALSE(std::filesystem::exists(here.path() / "b.yaml"));

    CHECK(here.shell("API_TOKEN=sesame-42 faultrun init b.yaml -- true sesame-42").status == 0);
    CHECK_THAT(here.read("b.yaml"), has("[true, '${API_TOKEN}']"));
    CHECK(here.shell("API_TOKEN=x faultrun b.yaml").status == 0);
}

}  // namespace
}  // namespace faultrun::test
