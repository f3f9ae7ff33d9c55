// Runs Node programs under faultrun, and checks which line their reports lead with.
#include <fmt/core.h>

#include <map>
#include <set>

#include "nodes.hpp"
#include "support/catch.hpp"
#include "sys/fd.hpp"

using namespace faultrun;
using namespace faultrun::test;

namespace {

// V8 could otherwise be stopped as it wakes its compiler, between a request and its `await`.
constexpr std::string_view no_helper_threads = "--single-threaded";

/// The line of each comment that follows a statement.
std::map<std::string, int> commented_lines(const std::string& source) {
    std::map<std::string, int> lines;
    for (auto at = source.find("; // "); at != source.npos; at = source.find("; // ", at + 1)) {
        const auto start = at + 5;
        lines[source.substr(start, source.find('\n', start) - start)] =
            1 + static_cast<int>(std::ranges::count(source.substr(0, at), '\n'));
    }
    return lines;
}

int first_line_in(const std::string& file, const Json& stack) {
    for (const Json& frame : stack) {
        if (frame.value("file", "").ends_with(file)) return frame.value("line", 0);
    }
    return 0;
}

}  // namespace

TEST_CASE("each kind of I/O in Node has the user's line that made it or waits for it") {
    const std::string source = sys::read_file(SOURCES "requests.js").value();
    const Workspace here;
    here.write("requests.js", source);
    here.write("read.dat", "data");
    here.write("iterated.dat", "data");
    here.write("node_modules/store/index.js", R"(const fs = require('fs');
exports.put = (name) => new Promise((a, b) => fs.writeFile(name, 'x', (e) => e ? b(e) : a()));
exports.putSync = async (name) => { await null; fs.writeFileSync(name, 'x'); };
)");
    for (const Node& node : supported_nodes()) {
        CAPTURE(node.path);
        const Ran ran = here.shell(
            fmt::format("faultrun --json --inject 'EIO path=*.dat call=read,write times=forever' "
                        "--inject 'EIO path=*.end call=close' -- {} {} requests.js",
                        node.path, no_helper_threads));
        const Json run = ran.run();
        std::map<std::string, int> lines;
        for (const Json& hit : run.at("injections"))
            lines[hit.at("target")] = first_line_in("requests.js", hit.at("stack"));
        CHECK(lines == commented_lines(source));
    }
}

TEST_CASE("a request has the user's line though Node's main thread is stopped before its await") {
    const Workspace here;
    // After its fault, the main thread stops at every call. A thread that is new to its work does
    // not, and can overtake the call that woke it.
    here.write("many.js", R"((async () => {
  const file = await require('fs').promises.open('many.dat', 'w');
  try { require('fs').writeSync(file.fd, 'data'); } catch {}
  for (let i = 0; i < 128; ++i) await file.write('data').catch(Boolean);
})();
)");
    for (const Node& node : supported_nodes()) {
        CAPTURE(node.path);
        const Json run =
            here.shell(fmt::format("UV_THREADPOOL_SIZE=128 faultrun --json --inject 'EIO "
                                   "path=many.dat call=write times=forever' -- {} {} many.js",
                                   node.path, no_helper_threads))
                .run();
        std::set<int> lines;
        for (const Json& hit : run.at("injections"))
            lines.insert(first_line_in("many.js", hit.at("stack")));
        CHECK(lines == std::set{3, 4});
    }
}

TEST_CASE("the user's line leads the story of a Node program, and selects its calls") {
    const Workspace here;
    here.write("sync.js", R"(const fs = require('fs');
function save(text) {
  fs.writeFileSync('out', text);
}
fs.writeFileSync('out', 'first');
save('second');
)");
    here.write("async.mjs", R"(import fs from 'fs/promises';
async function save(text) {
  await fs.writeFile('out', text);
}
await fs.writeFile('out', 'first');
await save('second');
)");
    const std::vector<Node> nodes = supported_nodes();
    if (nodes.empty()) return;
    for (const std::string script : {"sync.js", "async.mjs"}) {
        const Ran ran = here.shell("faultrun --json --inject 'ENOSPC path=out stack=save' -- " +
                                   nodes.back().path + " " + script);
        CHECK_THAT(ran.err, has(fmt::format("{0}:3 save, from {0}:6 <anonymous>", script)));
        const std::string location = ran.run().at("exceptions").at(0).at("location");
        CHECK(location == (here.path() / (script + ":3")).string());
    }
}

TEST_CASE("a hang in Node shows where its requests wait") {
    const Workspace here;
    const std::string source = R"(const net = require('net');
const http = require('http');
async function load(url) {
  await fetch(url); // load
}
async function listen(port) {
  for await (const chunk of net.connect(port, '127.0.0.1')) chunk.at(0); // listen
}
async function read() {
  await require('fs').promises.readFile('fifo'); // read
}
const server = net.createServer(function accept(socket) { socket.resume(); }); // accept
server.listen(0, '127.0.0.1', () => {
  const { port } = server.address();
  load(`http://127.0.0.1:${port}`);
  listen(port);
  read();
  http.get({ host: '127.0.0.1', port }, function reply() {}); // reply
});
)";
    here.write("hang.js", source);
    const std::vector<Node> nodes = supported_nodes();
    if (nodes.empty()) return;
    const Json run =
        here.scenario("run: [" + nodes.back().path +
                      ", hang.js]\nfiles: [hang.js]\nsetup: mkfifo fifo\ntimeout: 3s\n")
            .run();
    REQUIRE(run.at("outcome") == "hang");
    std::set<int> lines;
    for (const Json& tasks : run.at("tasks"))
        lines.insert(first_line_in("hang.js", tasks.at("stack")));
    for (const auto& [name, line] : commented_lines(source)) {
        CAPTURE(name);
        CHECK(lines.contains(line));
    }
}

TEST_CASE("explore tells apart the lines at which Node awaits the same file") {
    const Workspace here;
    here.write("two.js", R"(const fs = require('fs/promises');
async function first() { await fs.appendFile('out', 'a'); }
async function second() { await fs.appendFile('out', 'b'); }
first().then(second);
)");
    const std::vector<Node> nodes = supported_nodes();
    if (nodes.empty()) return;
    const Ran ran = here.shell("faultrun explore --json --budget 1ms --file two.js -- " +
                               nodes.back().path + " two.js");
    CHECK_THAT(ran.out, has("write out, at two.js:2 first"));
    CHECK_THAT(ran.out, has("write out, at two.js:3 second"));
    CHECK_THAT(ran.out, !has("thread, at"));
}
