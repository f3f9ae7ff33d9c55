// The user's own line leads the story and the page, whatever lies beneath it.

#include <fmt/core.h>

#include <map>

#include "support/catch.hpp"
#include "support/faultrun.hpp"
#include "support/skip.hpp"

using namespace faultrun::test;

namespace {

// Each program writes `direct` through its standard library, and `indirect` through a library.
struct Sample {
    std::string tool;
    std::map<std::string, std::string> files;
    std::string build, run;
    std::string direct, indirect, library;
};

Sample python_sample(const std::string& python) {
    return {python,
            {{"app.py", R"(import pathlib, sys
sys.path.append("env/site-packages")
import store
def save():
    pathlib.Path(sys.argv[1]).write_text("x") if sys.argv[1] == "direct" else None
    store.put(sys.argv[1])
save())"},
             {"env/site-packages/store.py", R"(import pathlib
def flush(path): pathlib.Path(path).write_text("x")
def put(path): flush(path))"}},
            "true",
            python + " -SB app.py",
            "app.py:5 save, from app.py:7 <module>",
            "app.py:6 save, from app.py:7 <module>",
            "store.py:3 put, down to store.py:2 flush"};
}

Sample conda_python(const std::string& version) {
    return python_sample(fmt::format("$SOURCE_DIR/build/tools/python{0}/bin/python{0}", version));
}

Sample go_sample() {
    return {"go",
            {{"go.mod",
              "module app\ngo 1.16\nrequire example.org/store v1.0.0\n"
              "replace example.org/store => ./pkg/mod/store\n"},
             {"app.go", R"(package main
import ("encoding/json"; "example.org/store"; "os")
func main() {
    file, _ := os.Create(os.Args[1])
    if os.Args[1] == "direct" { json.NewEncoder(file).Encode(1) }
    store.Put(file)
})"},
             {"pkg/mod/store/go.mod", "module example.org/store\n"},
             {"pkg/mod/store/store.go", R"(package store
import "os"
func Put(file *os.File) { file.WriteString("x") })"}},
            "GOCACHE=$PWD/cache GOPROXY=off go build -buildvcs=false -o app",
            "./app",
            "app.go:5 main.main",
            "app.go:6 main.main",
            "store.go:3 example.org/store.Put"};
}

Sample rust_sample() {
    return {
        "rustc",
        {{"app.rs", R"(fn main() {
    let path = std::env::args().nth(1).unwrap();
    if path == "direct" { let _ = std::fs::write(&path, "x"); }
    store::put(&path);
})"},
         {".cargo/registry/src/store/lib.rs",
          R"(pub fn put(path: &str) { let _ = std::fs::write(path, "x"); })"}},
        "rustc -g --crate-type rlib --crate-name store $PWD/.cargo/registry/src/store/lib.rs && "
        "rustc -g --edition 2021 --extern store=libstore.rlib app.rs",
        "./app",
        "app.rs:3 app::main",
        "app.rs:4 app::main",
        "lib.rs:1 store::put"};
}

Sample cpp_sample() {
    return {"c++",
            {{"app.cpp", R"(#include <fstream>
void put(const char* path);
int main(int, char** words) {
    if (*words[1] == 'd') std::ofstream(words[1]) << "x" << std::flush;
    put(words[1]);
})"},
             {"store.cpp", R"(#include <stdio.h>
void put(const char* path) { FILE* file = fopen(path, "w"); fputs("x", file); fclose(file); })"}},
            "c++ -shared -fPIC store.cpp -o libstore.so && c++ -g app.cpp ./libstore.so -o app",
            "./app",
            "app.cpp:4 main",
            "app.cpp:5 main",
            "put (libstore.so+0x"};
}

std::string section_of(const Json& run, const std::string& label) {
    std::string text;
    for (const Json& section : run.at("story")) {
        if (section.at("label") != label) continue;
        for (const Json& line : section.at("lines")) text += line.get<std::string>() + '\n';
    }
    return text;
}

void check_sample(const Sample& sample) {
    CAPTURE(sample.tool);
    const Workspace here;
    if (here.shell("command -v " + sample.tool).status != 0)
        return skip(sample.tool + " is not installed");
    for (const auto& [name, text] : sample.files) here.write(name, text + '\n');
    const Ran built = here.shell(sample.build);
    INFO(built.err);
    REQUIRE(built.status == 0);
    const auto fault_at = [&](const std::string& file) {
        const Ran ran = here.shell(fmt::format(
            "faultrun --json --inject 'ENOSPC call=write path={0}' -- {1} {0}", file, sample.run));
        return section_of(ran.run(), "fault");
    };
    CHECK_THAT(fault_at("direct"), has(", " + sample.direct + '\n'));
    CHECK_THAT(fault_at("indirect"),
               has(", " + sample.indirect + "\nin a library: " + sample.library));
}

}  // namespace

TEST_CASE("the user's line leads the story in each language") {
    check_sample(GENERATE(python_sample("/usr/bin/python3"), conda_python("3.10"),
                          conda_python("3.12"), conda_python("3.13"), conda_python("3.14"),
                          conda_python("3.14t"), go_sample(), rust_sample(), cpp_sample()));
}

TEST_CASE("the page shows the carried source round the user's line, escaped and masked") {
    const Workspace here;
    here.write("app.py", R"(# too far above
import pathlib

password = "hunter2-hunter2"
pathlib.Path("out").write_text("</pre><b>")
)");
    here.write("s.yaml",
               "{run: /usr/bin/python3 -S app.py, files: app.py, baseline: false,"
               " faults: [{inject: ENOSPC, call: write, path: out}]}");
    const Ran ran = here.shell("DB_PASSWORD=hunter2-hunter2 faultrun s.yaml --json --out r");
    const Json source = ran.run().at("sources").at(0);
    CHECK(source.at("first_line") == 2);
    CHECK(source.at("lines").size() == 4);
    const std::string page = here.read("r/index.html");
    CHECK_THAT(page, has("<mark><i>    5</i>  pathlib.Path(&quot;out&quot;).write_text("
                         "&quot;&lt;/pre&gt;&lt;b&gt;&quot;)</mark>"));
    CHECK_THAT(page, has("${DB_PASSWORD}") && !has("hunter2") && !has("too far above"));
    CHECK_THAT(page, has("<li class=\"library\"><b>write_text</b>"));
    CHECK_THAT(ran.out, !has("hunter2"));
}

TEST_CASE("a file that only has a carried one's name is not shown as the source") {
    const Workspace here;
    here.write("app.py", "'carried'\n");
    here.write("other.py", "open('out', 'wb', 0).write(b'x')\n");
    const Ran ran = here.scenario(
        "{setup: mkdir sub && cp other.py sub/app.py, run: /usr/bin/python3 -S sub/app.py,"
        " files: [app.py, other.py], baseline: false, faults: [{inject: EIO, path: out, call: "
        "write}]}");
    CHECK_THAT(section_of(ran.run(), "fault"), has("app.py:1"));
    CHECK_FALSE(ran.run().contains("sources"));
}

TEST_CASE("a hang in asyncio is told by the lines at which the tasks wait") {
    const Workspace here;
    here.write("hunter2-hunter2/app.py", R"(import asyncio, os
async def work(queue):
    await queue.get()
async def main():
    await asyncio.gather(*(work(asyncio.Queue()) for _ in range(3)))
asyncio.run(main())
)");
    here.write("s.yaml", "{run: /usr/bin/python3 -S h*/app.py, files: 'h*', timeout: 3s}");
    const Ran ran = here.shell("DB_PASSWORD=hunter2-hunter2 faultrun s.yaml --json --out r");
    const std::string tasks = section_of(ran.run(), "tasks");
    CHECK_THAT(tasks, has("3 tasks wait at app.py:3 work, in queues.py:") &&
                          has("a task waits at app.py:5 main\n"));
    CHECK(ran.run().at("tasks").size() == 2);
    CHECK_THAT(ran.run().at("tasks").dump(), has("${DB_PASSWORD}/app.py") && !has("hunter2"));
    CHECK_THAT(here.read("r/index.html"), has("where 3 tasks wait <code>app.py:3 work</code>"));
}

TEST_CASE("the story and the page say that a runtime's version is not supported") {
    const Workspace here;
    const std::string python = "$SOURCE_DIR/build/tools/python3.9/bin/python3.9";
    if (here.shell("test -x " + python).status != 0) return skip("Python 3.9 is not installed");
    const Ran ran = here.shell("faultrun --out r --inject 'ENOSPC call=write path=out' -- " +
                               python + R"( -Sc 'open("out", "wb", 0).write(b"x")')");
    CHECK_THAT(ran.err, has("older than 3.10 is not supported"));
    CHECK_THAT(here.read("r/index.html"), has("older than 3.10 is not supported"));
}
