#include "support/catch.hpp"
#include "support/faultrun.hpp"

using faultrun::test::Json;
using faultrun::test::Ran;
using faultrun::test::Workspace;

namespace {

const std::string two_bugs = R"(import os, sys, time
def save(name):
    with open(f"{name}-{os.getpid()}-{time.time()}.log", "wb", 0) as log:
        log.write(b"head")
        log.write(b"foot")
save("run")
)";

std::string failing_at(int nth) {
    return "run: [python3, app.py]\nfiles: [app.py]\nfaults: [{inject: ENOSPC, path: '*.log', "
           "nth: " +
           std::to_string(nth) + "}]";
}

}  // namespace

TEST_CASE("a report names the Python line, and signs each bug alike in every run") {
    const Workspace here;
    here.write("app.py", two_bugs);
    const Json runs = here.scenario(failing_at(1), "--repeat 2").summary()["runs"];
    const Json frame = runs[0]["injections"][0]["stack"][0];
    CHECK(frame["function"] == "save");
    CHECK(frame["line"] == 4);
    CHECK(runs[0]["injections"][0]["place"] == "run-*-*.log");
    CHECK(runs[0]["injections"][0]["target"] != runs[1]["injections"][0]["target"]);
    CHECK(runs[0]["signature"] == runs[1]["signature"]);
    CHECK(runs[0]["signature"] != here.scenario(failing_at(2)).run()["signature"]);
}

TEST_CASE("a temporary file's name is not part of a signature") {
    const Json runs = Workspace()
                          .scenario(R"(
run: set -C; echo x > "out.$NAME"
matrix: {NAME: [ytkdvq, HbkXRm]}
faults: [{inject: EIO, call: write, path: 'out.*'}]
)")
                          .summary()["runs"];
    CHECK(runs[0]["faults"][0]["fired"] == 1);
    CHECK(runs[0]["signature"] == runs[1]["signature"]);
}

TEST_CASE("the stack selector picks calls by any frame") {
    const Workspace here;
    here.write("app.py",
               "def put(): open('log', 'ab', 0).write(b'x')\ndef checkpoint(): "
               "put()\nput()\ncheckpoint()\n");
    const Json run = here.scenario(
                             "run: [python3, app.py]\nfiles: [app.py]\nfaults: [{inject: ENOSPC, "
                             "stack: check*}]")
                         .run();
    CHECK(run["faults"][0]["matched"] == 1);
    CHECK(run["injections"][0]["stack"][1]["function"] == "checkpoint");
}

TEST_CASE("a report replays after it has moved and its sources are gone") {
    const Workspace here;
    here.write("project/tests/data/in.txt", "input");
    here.write("project/tests/stdout.txt", "a name that reports use");
    here.write("project/tests/check.sh", "test -s out.txt");
    here.write(
        "project/bin/app",
        "#!/bin/sh\ncat data/in.txt stdout.txt > /dev/null || exit 7\necho x > out.txt\nexit 0\n");
    here.write("project/tests/s.yaml", R"(
name: it's "lost"
run: [../bin/app]
files: [data, stdout.txt]
faults: [{inject: ENOSPC, path: out.txt}]
expect: {check: sh "$SCENARIO_DIR/check.sh"}
)");
    const Json run =
        here.shell("chmod +x project/bin/app; faultrun project/tests --json --out \"it's out\"")
            .run();
    REQUIRE(run["outcome"] == "silent-loss");
    CHECK(here.shell(run["replay_command"]).status == 0);

    const Ran ran = here.shell(
        "mv it*out/it-s-lost moved; rm -r project; faultrun replay moved --repeat 3 --json");
    CHECK(ran.status == 0);
    CHECK(ran.summary()["replay"] == Json{{"runs", 3}, {"reproduced", 3}, {"diverged", 0}});
    CHECK_THAT(ran.err,
               has("3 of 3 runs") && has("scheduling of threads is not") && !has("warning"));
    // As a regression test, it fails until the bug is fixed.
    CHECK(here.shell("faultrun moved/replay.yaml").status == 1);
}

TEST_CASE("replay warns of what has changed, and says where the run diverged") {
    const Workspace here;
    here.write("app.py", two_bugs);
    here.scenario(failing_at(2));
    const std::string recorded = here.read("reports/s/report.json");
    const Ran ran = here.shell("sed -i /foot/d reports/s/app.py; faultrun replay reports/s --json");
    CHECK(ran.status == 1);
    CHECK(ran.summary()["replay"] == Json{{"runs", 1}, {"reproduced", 0}, {"diverged", 1}});
    CHECK_THAT(ran.err, has("warning: app.py has changed") && has("diverged at injection 1") &&
                            has("app.py:5 save"));
    CHECK(here.read("reports/s/report.json") == recorded);
}

TEST_CASE("random hits are pinned by file, whichever worker takes it and when") {
    const Workspace here;
    here.write("app.sh", R"(
for part in $(shuf -i 10-29); do (echo a >> part-$part; echo b >> part-$part) 2>/dev/null & done
wait
grep . part-*
)");
    const Json run = here.scenario(R"(
run: sh app.sh
files: [app.sh]
faults: [{inject: ENOSPC, path: 'part-*', probability: 0.3}]
seed: 5
expect: {check: test $(wc -l) = 40}
)")
                         .run();
    REQUIRE(run["outcome"] == "silent-loss");
    CHECK_THAT(here.read("reports/s/replay.yaml"), !has("probability") && !has("process"));
    CHECK(here.shell("faultrun replay reports/s").status == 0);
    CHECK(here.read("reports/s-replay/stdout.txt") == here.read("reports/s/stdout.txt"));
}

TEST_CASE("values from the environment reach no report") {
    const Workspace here;
    here.write("s.yaml", R"(
run: [sh, -c, 'echo x > "$1.txt" 2>/dev/null; kill -SEGV $$', sh, '${TOKEN}']
env: {COPY: '${TOKEN}'}
baseline: false
faults: [{inject: ENOSPC, path: '${TOKEN}.txt'}]
)");
    const std::string set = "export TOKEN=hunter2-hunter2 UNUSED=other-secret-value; ";
    const Ran ran = here.shell(set +
                               "faultrun s.yaml; faultrun --inject 'EPIPE fd=stdout' --out "
                               "reports/inject -- echo \"$TOKEN\"");
    CHECK_THAT(ran.out, has("${TOKEN}.txt"));
    CHECK(here.shell("grep -rlE 'hunter2|other-secret' reports").out.empty());
    CHECK(here.shell(set +
                     "faultrun replay reports/s && faultrun replay reports/inject/echo-with-epipe")
              .status == 0);
}

TEST_CASE("a credential that the program prints reaches no report") {
    const Workspace here;
    here.write("app.py",
               "import os\nprint('x' * 65530 + os.environ['API_KEY'])\nraise "
               "OSError(os.environ['API_KEY'])\n");
    here.write("s.yaml", "run: [python3, app.py]\nfiles: [app.py]");
    const Ran ran = here.shell("API_KEY=s3cr3t/value faultrun s.yaml --json");
    CHECK(ran.run()["exceptions"][0]["message"] == "${API_KEY}");
    CHECK(here.shell("grep -rl s3cr3t reports").out.empty());
    CHECK(here.read("reports/s/stdout.txt").substr(65529) == "x${API_KEY}\n");
}

TEST_CASE("a script's neighbours and the targets of links travel with the report") {
    const Workspace here;
    here.write("project/lib/shared.txt", "shared");
    here.write("project/tests/app.py", "import helper\nopen('data/link').read()\nhelper.save()\n");
    here.write("project/tests/helper.py", "def save(): open('out', 'wb', 0).write(b'x')\n");
    here.write("project/tests/.env", "hidden");
    here.write("project/tests/s.yaml",
               "run: [python3, -B, '${SCENARIO_DIR}/app.py']\nfiles: [data]\nfaults: [{inject: "
               "EIO, path: out}]");
    here.shell("mkdir project/tests/data; ln -s ../../lib/shared.txt project/tests/data/link");
    REQUIRE(here.shell("faultrun project/tests --json").run()["verdict"] == "fail");
    CHECK(here.shell("rm -r project; faultrun replay reports/s").status == 0);
    CHECK(here.read("reports/s/.env").empty());
}

TEST_CASE("one fault that ends in two different deadlocks has two signatures") {
    const Workspace here;
    here.write("app.py", R"(import os, sys, threading
def lock(): threading.Event().wait()
def pipe(): os.read(os.pipe()[0], 1)
try: open("out", "wb", 0).write(b"x")
except OSError: globals()[sys.argv[1]]()
)");
    const Json runs = here.scenario(
                              "run: [python3, app.py, '${IN}']\nfiles: [app.py]\nmatrix: {IN: "
                              "[lock, pipe]}\nfaults: [{inject: EIO, path: out}]")
                          .summary()["runs"];
    CHECK(runs[0]["outcome"] == "hang");
    CHECK(runs[1]["outcome"] == "hang");
    CHECK(runs[0]["signature"] != runs[1]["signature"]);
}

TEST_CASE("an input that is too large is linked and hashed, not carried") {
    const Workspace here;
    here.shell("truncate -s 17M big.bin");
    const Json file =
        here.scenario("run: test -s big.bin\nfiles: [big.bin]").run()["inputs"]["files"][0];
    CHECK(file["carried"] == false);
    CHECK(here.shell("faultrun replay reports/s").status == 0);
    CHECK_THAT(here.shell("echo >> big.bin; faultrun replay reports/s").err,
               has("big.bin has changed"));
    CHECK_THAT(here.shell("rm big.bin; faultrun replay reports/s").err, has("was not carried"));
}

TEST_CASE("a stored report of format 1 still replays") {
    const Ran ran = Workspace().shell("faultrun replay \"$SOURCE_DIR/tests/cli/format-1\" --json");
    INFO(ran.err);
    CHECK(ran.status == 0);
    CHECK(ran.run()["outcome"] == "crash");
}

TEST_CASE("files from several folders above the scenario are replayed") {
    const Workspace here;
    here.write("data/far", "");
    here.write("a/data/near", "");
    here.write("a/b/s.yaml",
               R"(run: ls "$SCENARIO_DIR/../data" "$SCENARIO_DIR/../../data" && exit 3)");
    CHECK(here.shell("faultrun a/b/s.yaml && rm -r a data && faultrun replay reports/s").status ==
          0);
}

TEST_CASE("replay.yaml changes only the entries that name what moved") {
    const Workspace here;
    here.write("data", "far\n");
    here.write("a/data", "near\n");
    here.write("a/b/s.yaml", R"(
description: reads ../data
run: cat - "$SCENARIO_DIR/../../data"; cat ../data; echo ../data ../database
stdin: ../data
)");
    REQUIRE(here.shell("faultrun a/b/s.yaml && rm -r a data && faultrun replay reports/s").status ==
            0);
    CHECK_THAT(here.read("reports/s/replay.yaml"),
               has("reads ../data") && has("; cat ../data;") && has("stdin: outside/data"));
    CHECK(here.read("reports/s-replay/stdout.txt") == "near\nfar\n../data ../database\n");
}

TEST_CASE("a virtualenv's python is replayed where it stands") {
    const Workspace here;
    const std::string run = GENERATE("[.venv/bin/python, -c, import own]",
                                     "../a/.venv/bin/python -c 'import own' > out",
                                     "['${SCENARIO_DIR}/.venv/bin/python', -c, import own]");
    here.write("it's/a/s.yaml", "run: " + run);
    REQUIRE(here.shell("cd it*/a; /usr/bin/python3 -m venv --without-pip .venv && "
                       "cd .venv/lib/*/site-packages && touch own.py")
                .status == 0);
    REQUIRE(here.shell("faultrun it*/a/s.yaml --json").run()["outcome"] == "survived");
    CHECK(here.shell("mv reports/s moved; faultrun replay moved").status == 0);
}

TEST_CASE("programs that find their files by their own path are replayed where they stand") {
    const Workspace here;
    here.write("lib/own.c", "int own(void) { return 0; }");
    here.write("bin/binary.c", "int own(void); int main(void) { return own(); }");
    here.write("bin/script", "#!/bin/sh\ncd \"$(dirname \"$0\")/..\" && test -e lib/own.c\n");
    here.write("tests/s.yaml", "run: ['../bin/${APP}']\nmatrix: {APP: [binary, script]}");
    REQUIRE(here.shell("chmod +x bin/script; cc -shared -fPIC lib/own.c -o lib/libown.so && cc "
                       "bin/binary.c -o bin/binary -Llib -lown -Wl,-rpath,'$ORIGIN/../lib' && "
                       "faultrun tests")
                .status == 0);
    CHECK(here.shell("faultrun replay reports/s-app-binary").status == 0);
    CHECK(here.shell("faultrun replay reports/s-app-script").status == 0);
}
