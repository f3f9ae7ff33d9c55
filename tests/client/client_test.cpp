#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <future>
#include <thread>

#include "faultrun/faultrun.hpp"
#include "support/catch.hpp"
#include "support/faultrun.hpp"
#include "sys/fd.hpp"

namespace faultrun::test {
namespace {

const std::string full_disk = R"(
run: 'echo data >out.txt || exit 7'
faults: [{inject: ENOSPC, path: out.txt}]
)";

Scenario load(const Workspace& here, const std::string& yaml, Options options = {}) {
    here.write("s.yaml", yaml);
    options.out = here.path() / "reports";
    return Scenario::load(here.path() / "s.yaml", options);
}

void check_full_disk(const Result& result) {
    INFO(result.text);
    CHECK(result.passed);
    REQUIRE(result.runs.size() == 1);
    CHECK(result.runs[0].exit_code == 7);
}

/// A scenario whose program says when it has started, and then waits to be let go.
class Held {
public:
    explicit Held(const Workspace& here)
        : folder_(here.path()), scenario_(load(here, R"(
run: 'exec 3>"$SCENARIO_DIR/started"; echo >&3; read line <"$SCENARIO_DIR/go"'
teardown: 'echo >"$SCENARIO_DIR/torn-down"'
)")) {
        here.shell("mkfifo started go torn-down");
        torn_down_ = sys::open_file(folder_ / "torn-down", O_RDWR);
    }
    Result run() const { return scenario_.run(); }
    void await_start() {
        started_ = sys::open_file(folder_ / "started", O_RDONLY);
        char byte = 0;
        REQUIRE(::read(started_.get(), &byte, 1) == 1);
    }
    void let_go() const {
        sys::write_all(sys::open_file(folder_ / "go", O_WRONLY).get(), "\n", "");
    }
    bool ends_with_teardown() const { return is_ready(torn_down_) && is_ready(started_); }

    static bool is_ready(const sys::Fd& fd) {
        pollfd wanted{fd.get(), POLLIN, 0};
        return ::poll(&wanted, 1, 30'000) == 1;
    }

private:
    std::filesystem::path folder_;
    Scenario scenario_;
    sys::Fd started_;
    sys::Fd torn_down_;
};

class Disposition {
public:
    Disposition(int signal, sighandler_t handler) : signal_(signal) {
        struct sigaction action {};
        action.sa_handler = handler;
        ::sigaction(signal, &action, &before_);
    }
    ~Disposition() { ::sigaction(signal_, &before_, nullptr); }

private:
    int signal_;
    struct sigaction before_ {};
};

std::atomic<int> signals_handled;
void count_signal(int /*signal*/) {
    ++signals_handled;
}

TEST_CASE("a scenario is loaded and run, and its result read") {
    const Workspace here;
    const Result result = load(here, full_disk).run();
    check_full_disk(result);
    const Run& run = result.runs[0];
    CHECK(run.name == "s");
    CHECK(run.verdict == "pass");
    CHECK(run.outcome == "clean-failure");
    CHECK(run.signal.empty());
    CHECK(run.report == here.path() / "reports/s");
    const Json stored = Json::parse(here.read("reports/s/report.json"));
    CHECK(Json::parse(run.json) == stored);
    CHECK(run.signature == stored["signature"]);
}

TEST_CASE("client: nth: each gives a run for each call, with the outcome of its recovery") {
    const Workspace here;
    const Result result = load(here, R"(
run: 'echo a >>log; echo b >>log'
recover: test -s log
faults: [{inject: cancel, signal: SIGKILL, call: write, path: log, nth: each}]
)")
                              .run();
    INFO(result.text);
    CHECK_FALSE(result.passed);
    REQUIRE(result.runs.size() == 2);
    CHECK(result.runs[0].outcome == "unrecoverable");
    CHECK(result.runs[1].outcome == "recovered");
    CHECK(result.runs[1].signal == "SIGKILL");
    CHECK(Json::parse(result.runs[1].json)["recovery"]["exit"]["code"] == 0);
}

TEST_CASE("every verdict is a result, and only pass has passed") {
    const auto [yaml, verdict, outcome,
                said] = GENERATE(table<std::string, std::string, std::string, std::string>({
        {"run: 'kill -ABRT $$'", "fail", "crash", "faultrun replay"},
        {"run: 'true'\nfaults: [{inject: EIO, path: x}]", "inconclusive", "survived", "unfired"},
        {"run: ./absent", "error", "", "cannot find the program"},
    }));
    const Workspace here;
    const Result result = load(here, yaml).run();
    CHECK_FALSE(result.passed);
    CHECK(result.runs.at(0).verdict == verdict);
    CHECK(result.runs[0].outcome == outcome);
    CHECK(result.runs[0].signal == (outcome == "crash" ? "SIGABRT" : ""));
    CHECK_THAT(result.text, has(said));
}

TEST_CASE("options reach the runs, and a folder stands for its scenarios") {
    const Workspace here;
    here.write("-my scenarios/a.yaml", "run: [sh, -c, 'exit ${CODE}']");
    here.write("-my scenarios/b.yaml", "run: 'test \"$HOME\" = \"a b=$CODE\"'");
    const Options options{.env = {{"CODE", "5"}, {"HOME", "a b=5"}},
                          .out = here.path() / "out put",
                          .jobs = 2,
                          .repeat = 2,
                          .seed = 42};
    const Result result = Scenario::load(here.path() / "-my scenarios", options).run();
    REQUIRE(result.runs.size() == 4);
    CHECK(result.runs[1].exit_code == 5);
    CHECK(result.runs[2].exit_code == 0);
    CHECK(Json::parse(result.runs[3].json)["seed"] == 42);
    CHECK(std::getenv("CODE") == nullptr);
}

TEST_CASE("a mistake is thrown with its place") {
    const Workspace here;
    CHECK_THROWS_AS(load(here, "run: a\ntimeot: 1s"), Mistake);
    CHECK_THROWS_WITH(load(here, "run: a\ntimeot: 1s"), has("s.yaml:2:1") && has("timeout"));
    CHECK_THROWS_WITH(Scenario::load(here.path() / "absent.yaml"), has("absent.yaml"));
    CHECK_THROWS_AS(Scenario::load(""), Mistake);
    CHECK_THROWS_AS(load(here, full_disk, {.env = {{"A=B", ""}}}), Mistake);
    CHECK_THROWS_WITH(load(here, full_disk, {.jobs = 0}).run(), has("--jobs"));
}

TEST_CASE("without a result, the error names the cause") {
    const Workspace here;
    CHECK_THROWS_WITH(load(here, full_disk, {.program = here.path() / "absent"}),
                      has("absent: No such file"));
    CHECK_THROWS_WITH(load(here, full_disk, {.program = "no-such-faultrun"}), has("on PATH"));
    CHECK_THROWS_WITH(load(here, full_disk, {.program = "true"}).run(), has("no result (exit 0)"));
    here.write("reports", "a file");
    CHECK_THROWS_WITH(load(here, full_disk).run(), has("cannot write reports"));
}

TEST_CASE("a caller may ignore SIGCHLD") {
    const Workspace here;
    const Disposition ignored(SIGCHLD, SIG_IGN);
    check_full_disk(load(here, full_disk).run());
    CHECK(std::signal(SIGCHLD, SIG_IGN) == SIG_IGN);
}

TEST_CASE("a caller gets no SIGCHLD, and its wait sees only its own children") {
    const Workspace here;
    Held held(here);
    const pid_t own = ::fork();
    if (own == 0) ::_exit(9);
    siginfo_t ended{};
    REQUIRE(::waitid(P_PID, own, &ended, WEXITED | WNOWAIT) == 0);

    const Disposition counted(SIGCHLD, count_signal);
    signals_handled = 0;
    auto result = std::async(std::launch::async, [&] { return held.run(); });
    held.await_start();
    int status = 0;
    CHECK(::waitpid(-1, &status, WNOHANG) == own);
    CHECK(WEXITSTATUS(status) == 9);
    CHECK(::waitpid(-1, &status, WNOHANG) == -1);
    held.let_go();
    CHECK(result.get().passed);
    CHECK(signals_handled == 0);
    CHECK(::waitpid(-1, &status, WNOHANG | __WALL) == -1);
}

TEST_CASE("a caller's handlers run during a scenario, which goes on") {
    const Workspace here;
    Held held(here);
    static const sys::Pipe handled = sys::make_pipe();
    const Disposition noted(SIGUSR1,
                            [](int) { std::ignore = ::write(handled.write.get(), "x", 1); });
    std::packaged_task task([&] { return held.run(); });
    auto result = task.get_future();
    std::jthread runner(std::move(task));
    held.await_start();
    ::pthread_kill(runner.native_handle(), SIGUSR1);
    CHECK(Held::is_ready(handled.read));
    held.let_go();
    CHECK(result.get().passed);
}

TEST_CASE("a caller's blocked signals stay blocked and pending, and are not passed on") {
    const Workspace here;
    const Scenario scenario =
        load(here, "run: 'true'\nsetup: \"grep -q 'SigBlk:.0*$' /proc/self/status\"");
    sigset_t blocked;
    sigset_t before;
    ::sigemptyset(&blocked);
    ::sigaddset(&blocked, SIGTERM);
    ::sigaddset(&blocked, SIGUSR2);
    ::pthread_sigmask(SIG_BLOCK, &blocked, &before);
    ::raise(SIGTERM);
    CHECK(scenario.run().passed);
    const timespec now{};
    CHECK(::sigtimedwait(&blocked, nullptr, &now) == SIGTERM);
    sigset_t after;
    ::pthread_sigmask(SIG_SETMASK, &before, &after);
    CHECK(::sigismember(&after, SIGUSR2) == 1);
    CHECK(::sigismember(&after, SIGINT) == ::sigismember(&before, SIGINT));
}

TEST_CASE("a caller's pipes are not held open, nor its buffers written twice") {
    const Workspace here;
    Held held(here);
    std::FILE* buffered = std::fopen((here.path() / "buffered").c_str(), "w");
    std::fputs("once", buffered);
    sys::Pipe pipe = sys::make_pipe();
    ::fcntl(pipe.write.get(), F_SETFD, 0);
    auto result = std::async(std::launch::async, [&] { return held.run(); });
    held.await_start();
    pipe.write.reset();
    CHECK(Held::is_ready(pipe.read));
    held.let_go();
    CHECK(result.get().passed);
    CHECK(here.read("buffered").empty());
    std::fclose(buffered);
    CHECK(here.read("buffered") == "once");
}

TEST_CASE("a caller may have closed its standard streams") {
    const Workspace here;
    const Scenario scenario = load(here, full_disk);
    const pid_t caller = ::fork();
    if (caller == 0) {
        for (const int fd : {0, 1, 2}) ::close(fd);
        ::_exit(scenario.run().runs.at(0).exit_code.value_or(0));
    }
    int status = 0;
    ::waitpid(caller, &status, 0);
    CHECK(WEXITSTATUS(status) == 7);
}

TEST_CASE("threads run scenarios at once") {
    const std::array<Workspace, 4> places;
    std::vector<std::future<Result>> results;
    results.reserve(places.size());
    for (const Workspace& here : places)
        results.push_back(
            std::async(std::launch::async, [&] { return load(here, full_disk).run(); }));
    for (auto& result : results) check_full_disk(result.get());
}

TEST_CASE("when the caller dies, the run is ended and torn down") {
    const Workspace here;
    Held held(here);
    const pid_t caller = ::fork();
    if (caller == 0) ::_exit(held.run().passed ? 0 : 1);
    held.await_start();
    ::kill(caller, SIGKILL);
    ::waitpid(caller, nullptr, 0);
    CHECK(held.ends_with_teardown());
}

}  // namespace
}  // namespace faultrun::test
