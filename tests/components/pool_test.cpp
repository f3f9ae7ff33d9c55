#include "faultrun/components/pool.hpp"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "support.hpp"
#include "support/catch.hpp"
#include "sys/fd.hpp"
#include "sys/text.hpp"

using namespace faultrun;
using namespace faultrun::components;
using namespace faultrun::testing;
using namespace std::chrono_literals;

namespace {

PoolOptions subjects(std::size_t workers) {
    return {.command = {SUBJECT, "worker"}, .workers = workers};
}

JobResult answer(const std::shared_future<JobResult>& future) {
    REQUIRE(future.wait_for(patience) == std::future_status::ready);
    return future.get();
}

/// Waits for a "hang" job to name its process.
pid_t pid_in(const std::string& file) {
    REQUIRE(eventually([&] { return std::filesystem::exists(file); }));
    return std::stoi(sys::read_file(file).value());
}

/// The fields of /proc/PID/stat from the state on, or nothing once it is reaped.
std::string stat_of(pid_t pid) {
    const auto stat = sys::read_file(fmt::format("/proc/{}/stat", pid));
    return stat && !stat->empty() ? stat->substr(stat->rfind(')') + 2) : "";
}

bool dies(pid_t pid) {
    return eventually([&] {
        const auto stat = stat_of(pid);
        return stat.empty() || stat.front() == 'Z';
    });
}

bool has_no_children() {
    return ::waitpid(-1, nullptr, WNOHANG) < 0 && errno == ECHILD;
}

}  // namespace

TEST_CASE("each job gets its own result, whatever its size or bytes") {
    Pool pool(subjects(3));
    std::vector<std::string> texts{"", std::string("a\0\n", 3), std::string(3'000'000, 'x')};
    for (int i = 0; i < 200; ++i) texts.push_back(std::to_string(i));
    std::vector<std::future<JobResult>> futures;
    futures.reserve(texts.size());
    for (const auto& text : texts) futures.push_back(pool.submit("echo " + text));

    pool.shutdown(patience);
    for (std::size_t i = 0; i < texts.size(); ++i) {
        const auto result = answer(std::move(futures[i]));
        CHECK((result && result.value == texts[i] && result.attempts == 1));
    }
    CHECK(pool.lost_workers() == 0);
    CHECK(has_no_children());
    CHECK(answer(pool.submit("echo")).status == JobStatus::cancelled);
}

TEST_CASE("a handler's exception is the job's error, and costs no worker") {
    Pool pool(subjects(1));
    const auto result = answer(pool.submit("throw bad shape"));
    CHECK(result.status == JobStatus::failed);
    CHECK(result.error == "bad shape");
    CHECK(answer(pool.submit("echo next")).value == "next");
    CHECK(pool.lost_workers() == 0);
}

TEST_CASE("a lost worker is replaced, and its job tried a bounded number of times") {
    const Scratch scratch;
    write_file(scratch / "fuse", "");
    Pool pool(subjects(1));
    const auto once = answer(pool.submit("die-once " + scratch / "fuse"));
    CHECK(once.status == JobStatus::done);
    CHECK(once.attempts == 2);

    const auto always = answer(pool.submit("die"));
    CHECK(always.status == JobStatus::lost);
    CHECK(always.attempts == 3);
    CHECK(pool.lost_workers() == 4);
    CHECK(answer(pool.submit("echo next")).value == "next");
}

TEST_CASE("a worker killed while idle costs no job") {
    Pool pool(subjects(1));
    ::kill(std::stoi(answer(pool.submit("pid")).value), SIGKILL);
    REQUIRE(eventually([&] { return pool.lost_workers() == 1; }));
    CHECK(answer(pool.submit("echo")).attempts == 1);
}

TEST_CASE("a worker is lost if it babbles, overruns, or dies behind a child that holds its pipe") {
    const Scratch scratch;
    auto options = subjects(1);
    options.max_attempts = 1;
    SECTION("babbles") {
        Pool pool(options);
        CHECK_THAT(answer(pool.submit("babble sixteen bytes or more")).error,
                   has("something other than the pool's messages"));
    }
    SECTION("overruns") {
        options.job_timeout = 20ms;
        Pool pool(options);
        CHECK_THAT(answer(pool.submit("hang " + scratch / "pid")).error, has("within 20 ms"));
    }
    SECTION("leaves a child") {
        Pool pool(options);
        CHECK_THAT(answer(pool.submit("leave-child " + scratch / "pid")).error, has("exit 3"));
        CHECK(dies(pid_in(scratch / "pid")));
    }
}

TEST_CASE("a program that cannot be run is named") {
    CHECK_THROWS_WITH(Pool({}), has("no command"));
    CHECK_THROWS_WITH(Pool(subjects(0)), has("workers"));
    CHECK_THROWS_WITH(Pool({.command = {"faultrun-absent"}}), has("'faultrun-absent' on PATH"));
    CHECK_THROWS_WITH(Pool({.command = {"/"}}), has("not an executable"));

    const Scratch scratch;
    write_file(scratch / "script", "#!/faultrun-absent\n");
    std::filesystem::permissions(scratch / "script", std::filesystem::perms::owner_all);
    Pool pool({.command = {scratch / "script"}});
    CHECK_THAT(answer(pool.submit("echo")).error, has("cannot run") && has("No such file"));
    pool.shutdown(0s);
    CHECK(has_no_children());
}

TEST_CASE("a stop request cancels a waiting job and kills a running one") {
    const Scratch scratch;
    Pool pool(subjects(1));
    std::stop_source running;
    std::stop_source waiting;
    const auto first = pool.submit("hang " + scratch / "pid", running.get_token()).share();
    const auto second = pool.submit("die", waiting.get_token()).share();
    const auto worker = pid_in(scratch / "pid");

    waiting.request_stop();
    CHECK(answer(second).attempts == 0);
    running.request_stop();
    CHECK(answer(first).status == JobStatus::cancelled);
    CHECK(dies(worker));
    CHECK(answer(pool.submit("echo next")).value == "next");
}

TEST_CASE("shutdown cancels what is left at its deadline, and ends even a stopped worker") {
    const Scratch scratch;
    Pool pool(subjects(2));
    auto hung = pool.submit("hang " + scratch / "pid");
    const auto busy = pid_in(scratch / "pid");
    const auto idle = std::stoi(answer(pool.submit("pid")).value);
    ::kill(idle, SIGSTOP);

    pool.shutdown(10ms);
    REQUIRE(hung.wait_for(0s) == std::future_status::ready);
    CHECK(hung.get().status == JobStatus::cancelled);
    CHECK(dies(busy));
    CHECK(dies(idle));
}

TEST_CASE("a busy worker ends with its killed parent") {
    const Scratch scratch;
    const std::jthread parent([&] {
        run_shell(sys::shell_quote(SUBJECT) + " parent " + sys::shell_quote(scratch / "pid"));
    });
    const auto worker = pid_in(scratch / "pid");
    ::kill(std::stoi(stat_of(worker).substr(2)), SIGKILL);
    CHECK(dies(worker));
}

TEST_CASE("workers outlive the thread that made their pool") {
    std::optional<Pool> pool;
    std::string before;
    std::thread([&] { before = pool.emplace(subjects(1)).submit("pid").get().value; }).join();
    CHECK(answer(pool->submit("pid")).value == before);
}

TEST_CASE("a worker that meets EPIPE leaves quietly, and one without a pool says so") {
    const auto unheard = run_shell(sys::shell_quote(SUBJECT) + " unheard");
    CHECK(unheard.exit.describe() == "exit 0");
    CHECK(unheard.output.empty());

    const auto alone = run_shell(sys::shell_quote(SUBJECT) + " worker 3<&- 4<&-");
    CHECK(alone.exit.describe() == "exit 1");
    CHECK_THAT(alone.output, has("not a pool's pipes"));
}

TEST_CASE("the caller's signal settings neither change nor reach the workers") {
    const auto settings = [] {
        std::string lines;
        const auto status = sys::read_file("/proc/thread-self/status").value();
        for (const auto line : sys::split(status, '\n')) {
            if (line.starts_with("SigBlk") || line.starts_with("SigIgn")) lines += line;
        }
        return lines;
    };
    const auto old_sigchld = std::signal(SIGCHLD, SIG_IGN);
    const auto old_sigpipe = std::signal(SIGPIPE, SIG_DFL);
    const auto before = settings();
    {
        // It closes the pipe of jobs, so a job too large for that pipe raises SIGPIPE here.
        Pool deaf(
            {.command = {"sh", "-c", "exec sleep 600 3<&-"}, .workers = 1, .max_attempts = 1});
        CHECK_THAT(answer(deaf.submit(std::string(2'000'000, 'x'))).error, has("Broken pipe"));

        Pool pool(subjects(1));
        CHECK(answer(pool.submit("die")).status == JobStatus::lost);
        const auto status = answer(pool.submit("read /proc/thread-self/status")).value;
        CHECK_THAT(status, has("SigBlk:\t0000000000000000"));
        const auto ignored = std::stoull(status.substr(status.find("SigIgn:") + 7), nullptr, 16);
        CHECK((ignored & (1U << (SIGCHLD - 1))) == 0);
        CHECK(settings() == before);
    }
    std::signal(SIGCHLD, old_sigchld);
    CHECK(std::signal(SIGPIPE, old_sigpipe) == SIG_DFL);
}
