// Crashes that end in an exit status, and traces that are no crash, from real runtimes.

#include "support/catch.hpp"
#include "support/faultrun.hpp"
#include "support/skip.hpp"

using faultrun::test::Json;
using faultrun::test::skip;
using faultrun::test::Workspace;

namespace {

Json run_in(const Workspace& here, const std::string& command) {
    return here.scenario("workdir: .\nrun: " + command).run();
}

}  // namespace

TEST_CASE("Python: a traceback is a crash unless the program catches it and works on") {
    const auto [code, outcome] = GENERATE(table<std::string, std::string>({
        {"log(); work(); sys.exit(1)", "clean-failure"},
        {"try: 1 / 0\nexcept Exception: logging.exception('x')\nwork(); sys.exit(1)",
         "clean-failure"},
        {"log(); [print(i, flush=True) for i in range(5)]; sys.exit(1)", "clean-failure"},
        {"log(); os.system('true'); sys.exit(1)", "clean-failure"},
        {"in_thread(log).join(); work(); sys.exit(1)", "clean-failure"},
        {"atexit.register(lambda: 1 / 0); sys.exit(1)", "clean-failure"},
        {"log(); sys.exit(2)", "crash"},
        {"out = open('out', 'w'); out.write('x'); print('x'); log(); sys.exit(1)", "crash"},
        {"log(); work(); 1 / 0", "crash"},
        {"atexit.register(work); 1 / 0", "crash"},
        {"atexit.register(work); atexit.register(log); 1 / 0", "crash"},
        {"atexit.register(lambda: (work(), os._exit(3))); 1 / 0", "crash"},
        {"in_thread(lambda: (threading.main_thread().join(), work())); 1 / 0", "crash"},
        {"sys.excepthook = lambda *e: (logging.error('x', exc_info=e), work()); 1 / 0", "crash"},
    }));
    CAPTURE(code);
    const Workspace here;
    here.write("app.py", R"(import atexit, logging, os, sys, threading
def log():
    try: 1 / 0
    except Exception: logging.exception("going on")
def work():
    for i in range(20):
        with open(f"part-{i}", "w") as part: part.write("data")
def in_thread(job):
    thread = threading.Thread(target=job)
    thread.start()
    return thread
)" + code + "\n");
    CHECK(run_in(here, "python3 app.py")["outcome"] == outcome);
}

TEST_CASE("rich's tracebacks are crashes at any width, in ASCII and in colour") {
    const Workspace here;
    const std::string python = here.shell(
                                       "for p in python3 /usr/bin/python3; do $p -c 'import rich' "
                                       "&& printf $p && break; done")
                                   .out;
    if (python.empty()) return skip("no rich here");
    here.write("app.py", R"(import atexit, rich.traceback
rich.traceback.install(show_locals=True)
atexit.register(lambda: open("out", "w").close())
raise OSError("bad")
)");
    const std::string setting =
        GENERATE("COLUMNS=200 FORCE_COLOR=1", "COLUMNS=24", "PYTHONIOENCODING=ascii");
    CAPTURE(setting);
    const Json run =
        run_in(here, "env PYTHONIOENCODING=utf-8 " + setting + " " + python + " app.py");
    CHECK(run["outcome"] == "crash");
    CHECK(run["exceptions"][0]["type"] == "OSError");
    CHECK_THAT(run["exceptions"][0]["location"], has("app.py:4"));
}

TEST_CASE("Node: a minified script crashes, and a logged error does not") {
    const Workspace here;
    if (here.shell("node --version").status != 0) return skip("no Node here");
    const auto [code, outcome] = GENERATE(table<std::string, std::string>({
        {"throw 'text'", "crash"},
        {"throw new Error('line\\n'.repeat(100))", "crash"},
        {"console.error(new Error('x')); process.exit(1)", "crash"},
        {"console.error(new Error('x')); require('fs').writeFileSync('out', 'x'); process.exit(1)",
         "clean-failure"},
    }));
    CAPTURE(code);
    here.write("app.js", "var padding='" + std::string(5000, 'x') + "';" + code);
    CHECK(run_in(here, "node app.js")["outcome"] == outcome);
}

TEST_CASE("Rust: a panic is a crash unless the program catches it and works on") {
    const Workspace here;
    here.write("app.rs", R"(struct Saver;
impl Drop for Saver {
    fn drop(&mut self) { std::fs::write("out", "x").unwrap(); }
}
fn main() {
    let job = || { let _saver = Saver; panic!("{}", "line\n".repeat(5000)) };
    if std::env::args().count() == 1 { job() }
    let _ = std::panic::catch_unwind(job);
    std::process::exit(1)
}
)");
    if (here.shell("rustc app.rs").status != 0) return skip("no Rust here");
    CHECK(run_in(here, "./app")["outcome"] == "crash");
    CHECK(run_in(here, "./app catch")["outcome"] == "clean-failure");
}

TEST_CASE("a real sanitizer's report is a crash") {
    const auto [compiler, tool] = GENERATE(table<std::string, std::string>({
        {"cc -fsanitize=address", "AddressSanitizer"},
        {"cc -fsanitize=undefined -fno-sanitize-recover=all", "UndefinedBehaviorSanitizer"},
        {"cc -fsanitize=thread", "ThreadSanitizer"},
        {"clang -fsanitize=memory", "MemorySanitizer"},
    }));
    CAPTURE(compiler);
    const Workspace here;
    here.write("app.c", R"(#include <pthread.h>
#include <stdlib.h>
int shared = 2147483647;
void* add(void* unused) { ++shared; return unused; }
int main(void) {
    pthread_t threads[2];
    for (int i = 0; i < 2; ++i) pthread_create(&threads[i], 0, add, 0);
    for (int i = 0; i < 2; ++i) pthread_join(threads[i], 0);
    int* block = malloc(sizeof(int));
    if (block[0]) shared = 0;
    free(block);
    shared = block[0];
    return 1;
}
)");
    if (here.shell(compiler +
                   " -pthread app.c -o app && ./app 2>&1 | grep -E 'SUMMARY|runtime error'")
            .status != 0)
        return skip("no " + tool + " here");
    const Json run = run_in(here, "./app");
    CHECK(run["outcome"] == "crash");
    CHECK(run["exceptions"][0]["type"] == tool);
}

TEST_CASE("Go: a long panic is a crash, and a recovered one that it works past is not") {
    const Workspace here;
    here.write("app.go", R"(package main
import ("fmt"; "os"; "runtime/debug"; "strings")
func job() { panic(strings.Repeat("line\n", 3000)) }
func recovered() {
    defer func() { fmt.Fprintf(os.Stderr, "panic: %v\n\n%s", recover(), debug.Stack()) }()
    job()
}
func main() {
    if len(os.Args) == 1 { job() }
    recovered()
    for i := 0; i < 20; i++ { os.WriteFile(fmt.Sprint("part-", i), []byte("x"), 0600) }
    os.Exit(2)
}
)");
    if (here.shell("GOCACHE=$PWD/cache go build app.go").status != 0) return skip("no Go here");
    CHECK(run_in(here, "./app")["outcome"] == "crash");
    CHECK(run_in(here, "./app recover")["outcome"] == "clean-failure");
}

TEST_CASE("Java: a shutdown hook's work clears no uncaught exception") {
    const Workspace here;
    here.write("App.java", R"(public class App {
    static void work() {
        try {
            for (int i = 0; i < 20; i++) new java.io.FileOutputStream("part-" + i).close();
        } catch (java.io.IOException e) {}
    }
    public static void main(String[] args) {
        if (args.length == 0) {
            Runtime.getRuntime().addShutdownHook(new Thread(App::work));
            throw new IllegalStateException("uncaught");
        }
        new IllegalStateException("logged").printStackTrace();
        work();
        System.exit(1);
    }
}
)");
    if (here.shell("javac App.java").status != 0) return skip("no Java here");
    CHECK(run_in(here, "java App")["outcome"] == "crash");
    CHECK(run_in(here, "java App log")["outcome"] == "clean-failure");
}
