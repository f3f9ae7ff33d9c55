#include "explore/searches.hpp"

namespace faultrun::test {
namespace {

TEST_CASE("explore finds a loss in a pytest suite, and names its test") {
    const Workspace here;
    here.write("pyproject.toml", "[tool.pytest.ini_options]\npythonpath = ['src']\n");
    here.write("src/store.py", R"(import json

def save_state(path, state):
    json.dump(state, open(path, "w"))
)");
    here.write("tests/test_store.py", R"(import os, pytest, store

def test_nothing(tmp_path):
    print("captured")

@pytest.mark.parametrize("steps", [3])
def test_smoke(steps):
    os.mkdir("runs")
    store.save_state("runs/state.json", {"step": steps})
)");
    const Ran ran = run_explore(here, "--only inject=disk-full -- /usr/bin/python3 -m pytest -q");
    REQUIRE(ran.summary()["runs"].size() == 1);
    const std::string test = "tests/test_store.py::test_smoke[3]";
    CHECK(ran.run()["outcome"] == "silent-loss");
    CHECK(ran.run()["name"] == "python3, disk-full at write runs/state.json in " + test);
    CHECK(ran.run()["injections"][0]["test"] == test);
    CHECK(values(ran.summary()["explore"]["grid"], "place") ==
          Names{"write runs/state.json, at store.py:4 save_state"});
}

TEST_CASE("exploring a suite damages no original, and puts no hidden file into a report") {
    const Workspace here;
    for (const char* file : {"p/.env", "p/.git/config", "p/service/.env"})
        here.write(file, "secret");
    for (const char* file : {"p/store/state", "p/package/state"}) here.write(file, "whole");
    here.write("p/package/editable.py", "");
    here.write("p/test_a.py", R"(import os, sys
sys.path.append(os.readlink("current") + "/../package")
import editable

def test_a():
    for name in "current/state", os.path.dirname(editable.__file__) + "/state", "copy":
        open(name, "w").write("whole")
)");
    const Ran ran = here.shell(
        "cd p && ln -s store current && faultrun explore --json --out ../reports "
        "--only inject=disk-full -- /usr/bin/python3 -B -m pytest -q");
    INFO(ran.err);
    CHECK(values(ran.summary()["explore"]["grid"], "place") ==
          Names{"write copy, at test_a.py:7 test_a"});
    CHECK_THAT(ran.err, has("changes your own"));
    CHECK(here.read("p/store/state") + here.read("p/package/state") == "wholewhole");
    REQUIRE(ran.summary()["runs"].size() == 1);
    CHECK(here.shell("grep -rlx secret reports").out.empty());
}

TEST_CASE("a test's threads and children have its name, and a test around faultrun has none") {
    const Workspace here;
    here.write("test_a.py", R"(import concurrent.futures, pathlib, subprocess

def test_thread():
    concurrent.futures.ThreadPoolExecutor().submit(pathlib.Path("a").write_text, "a").exception()

def test_child():
    subprocess.run("echo b >b", shell=True)
)");
    const Ran ran = here.shell(
        "faultrun --json --inject 'EIO path=a' --inject 'EIO path=b' -- /usr/bin/python3 -m "
        "pytest");
    CHECK(values(ran.run()["injections"], "test") ==
          Names{"test_a.py::test_thread", "test_a.py::test_child"});

    const Ran inner =
        here.shell("PYTEST_CURRENT_TEST='t (call)' faultrun --json --inject 'EIO path=a' -- cat a");
    CHECK_FALSE(inner.run()["injections"].at(0).contains("test"));
}

}  // namespace
}  // namespace faultrun::test
