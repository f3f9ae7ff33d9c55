#include "explore/reproduce/log.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <csignal>
#include <random>

#include "explore/reproduce/errno_causes.hpp"
#include "explore/sites/site_map.hpp"
#include "scenario/load.hpp"
#include "support/catch.hpp"
#include "sys/names.hpp"
#include "sys/text.hpp"

using namespace faultrun;
using explore::Clues;
using explore::likeness;
using explore::LoggedFrame;
using explore::read_log;

namespace {

const std::string python_log =
    " 45%|####5     | 45/100 [00:01<00:01, 40.1it/s]\r\x1b[31mTraceback (most recent call last):\n"
    "  File \"/home/a/train.py\", line 31, in main\n    writer.add(event)\n"
    "  File \"/opt/lib/writer.py\", line 40, in write\n    self.file.write(data)\n"
    "OSError: [Errno 107] Transport endpoint is not connected: 'drive/logs/events.1'\x1b[0m\n";

}  // namespace

TEST_CASE("a traceback reads the same with its line breaks kept, lost or spelled out") {
    const std::string ending = GENERATE("\n", "\r\n", " ", "", "\\n");
    const Clues clues = read_log(sys::replaced(python_log, "\n", ending));
    CHECK(clues.errors == std::vector{ENOTCONN});
    CHECK(clues.exceptions == std::vector<std::string>{"OSError"});
    CHECK(clues.paths == std::vector<std::string>{"drive/logs/events.1"});
    CHECK(clues.frames ==
          std::vector<LoggedFrame>{{"train.py", 31, "main"}, {"writer.py", 40, "write"}});
}

TEST_CASE("each language's way of telling an error is read") {
    const auto [log, error, file, line] = GENERATE(table<std::string, int, std::string, int>({
        {"Error: write EPIPE\n    at log (/app/main.js:3:18)", EPIPE, "main.js", 3},
        {"java.io.IOException: No space left on device\n\tat a.B.save(B.java:12)", ENOSPC, "B.java",
         12},
        {"java.net.SocketException: Connection reset\n\tat a.B.get(B.java:7)", ECONNRESET, "B.java",
         7},
        {"thread 'main' panicked at src/main.rs:4:9:\nErr(Os { code: 28, kind: Other })", ENOSPC,
         "main.rs", 4},
        {"panic: write out.txt: input/output error\nmain.main()\n\t/src/main.go:17 +0x1d", EIO,
         "main.go", 17},
        {"F0101 writer.cc:88] open failed: No such device or\naddress", ENXIO, "writer.cc", 88},
    }));
    const Clues clues = read_log(log);
    CHECK(clues.errors == std::vector{error});
    REQUIRE(clues.frames.size() == 1);
    CHECK(clues.frames[0].file == file);
    CHECK(clues.frames[0].line == line);
}

TEST_CASE("paths and signals are read too") {
    CHECK(read_log("Error: EACCES: permission denied, open 'a b/c.txt'").paths ==
          std::vector<std::string>{"a b/c.txt"});
    CHECK(read_log("write out.txt: no space left on device").paths ==
          std::vector<std::string>{"out.txt"});
    CHECK(read_log("line 3: 812 Killed python x").signals == std::vector{SIGKILL});
    CHECK(read_log("EPOCH 3 ETA 00:12\nstep 5 done\n").empty());
}

TEST_CASE("the same error from another place is not the same failure") {
    const Clues wanted = read_log(python_log);
    CHECK(likeness(wanted, read_log(sys::replaced(python_log, "/home/a", "/tmp"))) == 1);
    CHECK(likeness(wanted, read_log(sys::replaced(python_log, "line ", "line 1"))) == 0.5);
    CHECK(likeness(wanted, read_log("File \"load.py\", line 3, in load\nOSError: ENOTCONN")) == 0);
    CHECK(likeness(wanted, read_log(python_log.substr(0, python_log.find('[', 200)) + "EIO")) == 0);
}

TEST_CASE("every errno, and any bytes around it, gives a scenario that loads") {
    std::mt19937 random(1);
    for (const std::string& name : sys::errno_names()) {
        std::string noise;
        for (int i = 0; i < 30; ++i) noise += static_cast<char>(random());
        for (const std::string& path : {std::string("a/b"), "a/" + noise}) {
            INFO(name << ' ' << sys::printable(path));
            const auto explanation =
                explore::explain(read_log(fmt::format("{}: '{}'", name, path)));
            if (name.starts_with('E'))
                CHECK(scenario::load_text(explanation.scenario, "s.yaml", {}).size() == 1);
        }
    }
}

TEST_CASE("two random names give a glob for a third") {
    CHECK(explore::common_glob("d/out.aB3xyz", "d/out.aQ9wvz") == "d/out.*");
    CHECK(explore::common_glob("/tmp/tmpab_1/x.json", "/tmp/tmpzz92/x.json") == "/tmp/*/x.json");
}
