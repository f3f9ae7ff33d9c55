#include "judge/exceptions/exception_reader.hpp"

#include "support/catch.hpp"

using faultrun::judge::ExceptionReader;
using faultrun::model::Exception;

namespace {

// One "language|type|message|location|thread" per line.
std::string describe(const std::vector<Exception>& exceptions) {
    std::string text;
    for (const Exception& e : exceptions) {
        text += (text.empty() ? "" : "\n") + e.language + "|" + e.type + "|" + e.message + "|" +
                e.location + "|" + e.thread_name;
    }
    return text;
}

std::string read_in_pieces(std::string_view text, std::size_t size) {
    ExceptionReader reader;
    std::vector<Exception> all;
    for (std::size_t at = 0; at < text.size(); at += size) {
        for (const Exception& e : reader.feed(text.substr(at, size))) all.push_back(e);
    }
    for (const Exception& e : reader.finish()) all.push_back(e);
    return describe(all);
}

std::string found(const std::string& text) {
    std::string whole = read_in_pieces(text, text.size());
    CHECK(read_in_pieces(text, 1) == whole);
    CHECK(read_in_pieces(text, 7) == whole);
    return whole;
}

std::string traceback() {
    return R"(Traceback (most recent call last):
  File "/app/a.py", line 5, in <module>
    f()
    ~^^
  File "/app/a.py", line 2, in f
    raise OSError(5, "bad")
OSError: [Errno 5] bad
)";
}

constexpr const char* os_error = "Python|OSError|[Errno 5] bad|/app/a.py:2|";

}  // namespace

TEST_CASE("C++ terminations are recognised") {
    CHECK(found("terminate called after throwing an instance of 'std::runtime_error'\n"
                "  what():  bad: worse\n") == "C++|std::runtime_error|bad: worse||");
    CHECK(found("terminate called after throwing an instance of 'int'\n") == "C++|int|||");
    CHECK(found("terminate called without an active exception\n") == "C++|terminate|||");
    CHECK(
        found(
            "libc++abi: terminating due to uncaught exception of type std::logic_error: a: b\n") ==
        "C++|std::logic_error|a: b||");
    CHECK(found("libc++abi: terminating with uncaught exception of type int\n") == "C++|int|||");
    CHECK(found("libc++abi: terminating\n") == "C++|terminate|||");
}

TEST_CASE("Python tracebacks are recognised wherever they start") {
    CHECK(found(traceback()) == os_error);
    CHECK(found("\r 10%|#  |\r 20%|## |" + traceback()) == os_error);
    CHECK(found(std::string(100'000, '.') + traceback()) == os_error);
    CHECK(found("Process ForkPoolWorker-1:\n" + traceback()) == os_error);
    CHECK(found("Exception ignored in: <function A.__del__ at 0x7f>\n" + traceback()) == os_error);
    CHECK(found("[rank0]: Traceback (most recent call last):\r\n"
                "[rank0]:   File \"t.py\", line 3, in f\r\n"
                "[rank0]: a.f.<locals>.Stop: now") == "Python|a.f.<locals>.Stop|now|t.py:3|");
    CHECK(found("Traceback (most recent call last):\n"
                "  File \x1b[35m\"a.py\"\x1b[0m, line \x1b[35m2\x1b[0m, in \x1b[35mf\x1b[0m\n"
                "\x1b[1;35mKeyboardInterrupt\x1b[0m\n") == "Python|KeyboardInterrupt||a.py:2|");
}

TEST_CASE("each link of a Python chain is an exception of the thread that was named") {
    const std::string link =
        "\nDuring handling of the above exception, another exception occurred:\n\n";
    const std::string named = std::string(os_error) + "Thread-1 (f)\n";
    CHECK(found("Exception in thread Thread-1 (f):\n" + traceback() + link + traceback() +
                traceback()) == named + named + os_error);
}

TEST_CASE("a Python exception group is one exception") {
    CHECK(found(R"(  + Exception Group Traceback (most recent call last):
  |   File "a.py", line 9, in <module>
  |     raise ExceptionGroup("two", errors)
  | ExceptionGroup: two (2 sub-exceptions)
  +-+---------------- 1 ----------------
    | Traceback (most recent call last):
    |   File "a.py", line 8, in <module>
    | OSError: [Errno 5] bad
    +---------------- 2 ----------------
    | ValueError: 1
    +------------------------------------
)") == "Python|ExceptionGroup|two (2 sub-exceptions)|a.py:9|");
}

TEST_CASE("a Python syntax error has no header") {
    CHECK(found("  File \"s.py\", line 1\n    x = (1,\n        ^\nSyntaxError: '(' was never "
                "closed\n") == "Python|SyntaxError|'(' was never closed|s.py:1|");
}

TEST_CASE("Node's uncaught errors are recognised") {
    const std::string banner = "/app/m.js:1\nthrow e\n^\n";
    const std::string trailer = "\nNode.js v20.20.2\n";
    CHECK(found(banner +
                "\nTypeError [ERR_X]: bad\nmore\n    at Array.map (<anonymous>)\n"
                "    at f (/app/f.js:3:20)\n    at /app/m.js:1:48\n" +
                trailer) == "Node|TypeError|bad|/app/f.js:3|");
    CHECK(found(banner +
                "\nError: write EPIPE\n    at node:net:5:1\n"
                "Emitted 'error' event on Socket instance at:\n"
                "    at emitErrorNT (node:internal/streams/destroy:169:8) {\n"
                "  errno: -32\n}\n" +
                trailer) == "Node|Error|write EPIPE|node:net:5|");
    CHECK(found(banner + "\n[Error: ENOENT: no such file, open '/x'] {\n  errno: -2\n}\n" +
                trailer) == "Node|Error|ENOENT: no such file, open '/x'|/app/m.js:1|");
    CHECK(found(banner + "oops\n(Use `node --trace-uncaught ...` to show where)\n" + trailer) ==
          "Node|thrown value|oops|/app/m.js:1|");
    CHECK(found(banner + "{ a: 1 }\n" + trailer) == "Node|thrown value|{ a: 1 }|/app/m.js:1|");
    CHECK(found(banner + "\nUnhandledPromiseRejection: 42\n    at async run (node:p:389:7) {\n}\n" +
                trailer) == "Node|UnhandledPromiseRejection|42|node:p:389|");
}

TEST_CASE("a Node error is located at the user's frame, and signed by the innermost") {
    const std::string inner =
        "Error: full\n    at Object.writeSync (node:fs:933:3)\n"
        "    at put (/app/node_modules/db/index.js:4:2)\n    at Array.map (<anonymous>)\n";
    const std::string whole = inner +
                              "    at async save (file:///my%20app/m.mjs:7:1)\n"
                              "    at /app/main.js:2:1\n";
    CHECK(describe(ExceptionReader().feed(whole)) == "Node|Error|full|/my app/m.mjs:7|");
    CHECK(ExceptionReader().feed(whole).at(0).signed_location() == "node:fs:933");
    CHECK(found(inner + "TypeError: x\n    at /app/m.js:1:2\n") ==
          "Node|Error|full|node:fs:933|\nNode|TypeError|x|/app/m.js:1|");
}

TEST_CASE("a trace that the program printed itself counts") {
    CHECK(found("saving failed: RangeError: x\n    at f (/app/m.js:1:15)\n    at g "
                "(/app/m.js:2:1)\n") == "Node|RangeError|x|/app/m.js:1|");
    CHECK(found("java.io.IOException: full\n\tat A.write(Native Method)\n\tat A.f(A.java:7)\n") ==
          "Java|java.io.IOException|full|A.java:7|");
}

TEST_CASE("Rust panics are recognised in each format") {
    const std::string expected = "Rust|panic|it's bad|src/main.rs:4|main";
    CHECK(found("\nthread 'main' (14450) panicked at src/main.rs:4:58:\nit's bad\nnote: run\n") ==
          expected);
    CHECK(found("thread 'main' panicked at src/main.rs:4:58:\nit's bad\n") == expected);
    CHECK(found("thread 'main' panicked at 'it's bad', src/main.rs:4:58\n") == expected);
    CHECK(found("thread 'main' panicked at 'it's bad\n  left: `1`', src/main.rs:4:58\n") ==
          expected);
}

TEST_CASE("a Java exception and its causes are one exception") {
    CHECK(found("Exception in thread \"pool 1\" java.lang.RuntimeException: a\nb\n"
                "\tat J.main(J.java:3)\nCaused by: java.io.IOException: c\n\tat J.f(J.java:9)\n") ==
          "Java|java.lang.RuntimeException|a|J.java:3|pool 1");
    CHECK(found("Exception in thread \"main\" java.lang.OutOfMemoryError: Java heap space\n") ==
          "Java|java.lang.OutOfMemoryError|Java heap space||main");
}

TEST_CASE("a Java exception is located at the user's frame, and signed with its first") {
    const std::string head =
        "java.io.IOException: full\n\tat java.base/java.io.Out.write(Out.java:349)\n";
    const std::string rest =
        "\tat lib.Store.save(Store.java:5)\n\tat app//com.acme.Main.run(Main.java:7)\n"
        "\tat com.acme.Main.main(Main.java:2)\n";
    const auto is_acmes = [](std::string_view name) { return name == "com.acme.Main"; };

    const Exception whole = ExceptionReader().feed(head + rest, is_acmes).at(0);
    CHECK(whole.location == "Main.java:7");
    CHECK(whole.signed_location() == "Out.java:349");
    CHECK(ExceptionReader().feed(head + rest).at(0).location == "Store.java:5");

    ExceptionReader reader;
    CHECK(reader.feed(head, is_acmes).at(0).location == "Out.java:349");
    CHECK(reader.feed(rest, is_acmes).empty());
    CHECK(reader.take_late_location() == "Main.java:7");
    reader.feed(head + "done\n" + rest, is_acmes);
    CHECK_FALSE(reader.take_late_location());
}

TEST_CASE("Go's panics and fatal errors are recognised") {
    const std::string frames =
        "\ngoroutine 1 [running]:\npanic({0x492de0?})\n"
        "\t/go/src/runtime/panic.go:860 +0x13a\nmain.main()\n"
        "\t/app/g.go:3 +0x85\n\ngoroutine 2 [sleep]:\nmain.f()\n\t/app/g.go:9\n";
    CHECK(found("panic: a [recovered]\n\tpanic: again\n" + frames) == "Go|panic|a|/app/g.go:3|");
    CHECK(found("panic: runtime error: nil\n[signal SIGSEGV: code=0x1]\n" + frames) ==
          "Go|panic|runtime error: nil|/app/g.go:3|");
    CHECK(found("fatal error: concurrent map writes\n" + frames) ==
          "Go|fatal error|concurrent map writes|/app/g.go:3|");
}

TEST_CASE("plain error messages are not exceptions") {
    const std::string text = GENERATE(
        "Error: no such file\n", "panic: not really\n\nbye\n", "OSError: [Errno 28] No space\n",
        "Error: Os { code: 28, kind: StorageFull }\n", "java.io.IOException: full\n",
        "Error: bad input\n    at line 3\n", "Error: meeting\n    at 10:30\n",
        "c.cpp:1:10: fatal error: 'x' file not found\n#include <x>\n         ^\n",
        "conf.ini:3\nkey = = 1\n      ^\n\nError: bad value\n",
        "Exception ignored in: <_io.TextIOWrapper name='<stdout>'>\nBrokenPipeError: [Errno 32]\n",
        "Traceback (most recent call last):\nnothing\n", "  File \"a.cfg\", line 3\nError: bad\n",
        "Error: first\nTrace: here\n    at f (/app/m.js:1:15)\n",
        "(node:7) Warning: Error handlers leak\n    at f (/app/m.js:1:15)\n",
        "the worker panicked at noon\n", "terminating the workers\n",
        "SIGQUIT: quit\n\ngoroutine 1 [running]:\nmain.main()\n\t/app/g.go:3 +0x85\n");
    CAPTURE(text);
    CHECK(found(text).empty());
}

TEST_CASE("an exception is returned as soon as it is whole, and once") {
    ExceptionReader reader;
    CHECK(describe(reader.feed(traceback())) == os_error);
    CHECK(reader.feed("terminate called after throwing an instance of 'E'\n").empty());
    CHECK(describe(reader.feed("  what():  x\n")) == "C++|E|x||");
    CHECK(reader.finish().empty());
    CHECK(describe(reader.feed(traceback())) == os_error);
}

TEST_CASE("a huge message is cut, and a deep stack is followed to its end") {
    std::string text = "Traceback (most recent call last):\n";
    for (int i = 1; i <= 1000; ++i)
        text += "  File \"a.py\", line " + std::to_string(i) + ", in f\n";
    const auto exceptions = ExceptionReader().feed(text + "E: " + std::string(1 << 20, 'x') + "\n");
    REQUIRE(exceptions.size() == 1);
    CHECK(exceptions[0].location == "a.py:1000");
    CHECK(exceptions[0].message.size() <= 4096);
}

TEST_CASE("every sanitizer's report is recognised") {
    const auto [text, expected] = GENERATE(table<std::string, std::string>({
        {"==7==ERROR: AddressSanitizer: heap-use-after-free on address 0x6",
         "C++|AddressSanitizer|heap-use-after-free||"},
        {"50%==app==7==ERROR: HWAddressSanitizer: tag-mismatch on address 0x6",
         "C++|HWAddressSanitizer|tag-mismatch||"},
        {"==7==ERROR: LeakSanitizer: detected memory leaks",
         "C++|LeakSanitizer|detected memory leaks||"},
        {"==7== ERROR: libFuzzer: deadly signal", "C++|libFuzzer|deadly signal||"},
        {"==7==WARNING: MemorySanitizer: use-of-uninitialized-value",
         "C++|MemorySanitizer|use-of-uninitialized-value||"},
        {"WARNING: ThreadSanitizer: data race (pid=7)", "C++|ThreadSanitizer|data race||"},
        {"a.c:4:9: runtime error: division by zero",
         "C++|UndefinedBehaviorSanitizer|division by zero|a.c:4|"},
        {"(app+0x12): runtime error: division by zero",
         "C++|UndefinedBehaviorSanitizer|division by zero||"},
        {"ubsan: add-overflow by 0x55", "C++|UndefinedBehaviorSanitizer|add-overflow||"},
        {"==================\nWARNING: DATA RACE", "Go|race detector|data race||"},
        {"==7==WARNING: AddressSanitizer failed to allocate 0x10 bytes", ""},
        {"WARNING: ThreadSanitizer: unexpected memory mapping", ""},
        {"script.lua:3: runtime error: no such key", ""},
        {"error: runtime error: no", ""},
    }));
    CHECK(found(text + "\n") == expected);
}

TEST_CASE("a signal that Go's runtime reports is an exception") {
    CHECK(found("SIGABRT: abort\nPC=0x7f m=0 sigcode=6\nsignal arrived during cgo execution\n\n"
                "goroutine 1 [syscall]:\nruntime.cgocall(0x4)\n\t/go/cgocall.go:1 +0x5\n"
                "main.main()\n\t/app/g.go:3 +0x85\n") == "Go|SIGABRT|abort|/app/g.go:3|");
}

TEST_CASE("a message may have any length and any number of lines") {
    std::string more = std::string(GENERATE(0, 100'000), 'x') + "\n";
    for (int i = 0; i < 500; ++i) more += "line\n";
    CHECK(found("panic: a\n" + more + "\ngoroutine 1 [running]:\nmain.main()\n\t/g.go:3 +0x8\n") ==
          "Go|panic|a|/g.go:3|");
    CHECK(found("thread 'main' panicked at 'a\n" + more + "', m.rs:4:5\n") == "Rust|panic|a||main");
    CHECK(found("/m.js:1\nthrow e\n^\n\nError: a\n" + more + "    at f (/f.js:3:2)\n") ==
          "Node|Error|a|/f.js:3|");
}

TEST_CASE("Node's banner has no caret far out in a long line") {
    CHECK(found("/m.js:1\n" + std::string(50'000, 'x') + "\n" + std::string(1020, ' ') +
                "\n\n[Error: full] {\n  errno: -28\n}\n\nNode.js v20.20.2\n") ==
          "Node|Error|full|/m.js:1|");
}

TEST_CASE("a traceback that rich draws is recognised in each kind of box") {
    CHECK(found(R"(╭─ Traceback (most recent ca─╮
│ /app/a/very/long/folder/na │
│ me/r.py:5 in f             │
│                            │
│ ❱ 5 │   x = "a.py:9 in g"  │
╰────────────────────────────╯
OSError: bad
)") == "Python|OSError|bad|/app/a/very/long/folder/name/r.py:5|");
    CHECK(found(R"(   +--- Traceback (most recent call last) ---+
   | /app/r.py:7 in <module>                 |
   | +--------------- locals --------------+ |
   | | f = 'b.py:1 in g'                   | |
   +-----------------------------------------+
   KeyboardInterrupt
)") == "Python|KeyboardInterrupt||/app/r.py:7|");
    CHECK(found("╭─ Error ─╮\n│ no file │\n╰─────────╯\nAborted.\n").empty());
    CHECK(found("+-- Trace log --+\n| a.py:1 in f   |\n+---------------+\ndone\n").empty());
}

TEST_CASE("an exception's location is the user's frame, and its signature keeps the library's") {
    const auto [trace, own, released] = GENERATE(table<std::string, std::string, std::string>({
        {"Traceback (most recent call last):\n"
         "  File \"/env/bin/tool\", line 8, in <module>\n"
         "  File \"/app/a.py\", line 5, in main\n"
         "  File \"/env/lib/python3.11/site-packages/b.py\", line 7, in save\n"
         "  File \"/usr/lib/python3.11/shutil.py\", line 9, in copy\n"
         "OSError: bad\n",
         "/app/a.py:5", "/env/lib/python3.11/site-packages/b.py:7"},
        {"Traceback (most recent call last):\n"
         "  File \"/env/bin/tool\", line 8, in <module>\n"
         "  File \"/env/lib/python3.11/site-packages/b.py\", line 7, in save\n"
         "OSError: bad\n",
         "/env/lib/python3.11/site-packages/b.py:7", "/env/lib/python3.11/site-packages/b.py:7"},
        {"panic: bad\n\ngoroutine 1 [running]:\n"
         "log.Panic({0x1})\n\t/usr/local/go/src/log/log.go:388 +0x65\n"
         "example.org/db.Must()\n\t/home/a/go/pkg/mod/example.org/db@v1/db.go:3 +0x5\n"
         "main.main()\n\t/app/main.go:12 +0x1d\n",
         "/app/main.go:12", "/usr/local/go/src/log/log.go:388"},
        {"panic: bad\n\ngoroutine 1 [running]:\n"
         "log.Panic({0x1})\n\tlog/log.go:388 +0x65\n"
         "net/http.(*conn).serve()\n\t/opt/tools/x64/src/net/http/server.go:3 +0x5\n"
         "main.main()\n\tapp/main.go:12 +0x1d\n",
         "app/main.go:12", "log/log.go:388"},
    }));
    ExceptionReader reader;
    const std::vector<Exception> exceptions = reader.feed(trace);
    REQUIRE(exceptions.size() == 1);
    CHECK(exceptions[0].location == own);
    CHECK(exceptions[0].signed_location() == released);
}
