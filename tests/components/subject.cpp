// The other process in the components' tests: a pool's worker, or a program to be killed.
#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "components/pool/frames.hpp"
#include "disk.hpp"
#include "faultrun/components/logger.hpp"
#include "faultrun/components/pool.hpp"
#include "sys/fd.hpp"

using namespace faultrun;
using namespace faultrun::components;
using namespace std::chrono_literals;

namespace {

void say(const std::string& line) {
    sys::write_all(STDOUT_FILENO, line + '\n', "standard output");
}

[[noreturn]] void sleep_for_ever() {
    for (;;) ::pause();
}

/// Renamed into place, so that a test that sees the file sees all of it.
void write_pid(const std::string& path) {
    sys::write_all(sys::open_file(path + ".new", O_WRONLY | O_CREAT).get(),
                   std::to_string(::getpid()), path);
    std::rename((path + ".new").c_str(), path.c_str());
}

/// A job is a verb, a space and an argument.
std::string work(std::string_view job) {
    const auto verb = job.substr(0, job.find(' '));
    std::string argument(job.substr(std::min(job.size(), verb.size() + 1)));
    if (verb == "throw") throw std::runtime_error(argument);
    if (verb == "pid") return std::to_string(::getpid());
    if (verb == "read") return sys::read_file(argument).value_or("");
    if (verb == "die") ::raise(SIGKILL);
    if (verb == "die-once" && ::unlink(argument.c_str()) == 0) ::raise(SIGKILL);
    if (verb == "babble") sys::write_all(detail::worker_results_fd, argument, "the pipe");
    if (verb == "leave-child") {
        if (::fork() != 0) {
            while (::access(argument.c_str(), F_OK) < 0) ::usleep(1000);
            ::_exit(3);
        }
    }
    if (verb == "hang" || verb == "leave-child") {
        write_pid(argument);
        sleep_for_ever();
    }
    return argument;
}

int keep_pool(const std::string& self, const std::string& pid_file) {
    Pool pool({.command = {self, "worker"}});
    pool.submit("hang " + pid_file).wait();
    return 1;
}

/// A worker whose results have no reader.
int serve_nobody() {
    auto jobs = sys::make_pipe();
    auto results = sys::make_pipe();
    sys::write_all(jobs.write.get(), encode_frame(detail::FrameKind::job, 1, "echo"), "the pipe");
    const int far = 100;
    ::dup2(jobs.read.get(), far);
    ::dup2(results.write.get(), far + 1);
    ::dup2(jobs.write.get(), far + 2);
    jobs = {};
    results = {};
    ::dup2(far, detail::worker_jobs_fd);
    ::dup2(far + 1, detail::worker_results_fd);
    return serve(work);
}

/// Logs 40 steps through an outage of the folder, prints each that a flush has acknowledged, and
/// is killed at its `last_call`th file call. Every other write is short, so kills tear records.
int log_until_killed(const std::string& root, int first_step, int last_call) {
    std::atomic<int> calls = 0;
    std::atomic<bool> outage = false;
    const testing::DiskHook hook([&](const testing::DiskCall& call) {
        const int number = ++calls;
        if (number >= last_call) ::kill(::getpid(), SIGKILL);
        if (outage && call.in(root + "/logs") && call.name != "open") return ENOTCONN;
        return number % 2 == 0 ? testing::half : 0;
    });
    Logger logger({.folder = root + "/logs", .spool = root + "/spool"});
    for (int done = 1; done <= 40; ++done) {
        outage = done > 10 && done <= 30;
        logger.scalar("loss", first_step + done - 1, 0);
        if (done % 10 != 0) continue;
        if (logger.flush(60s) != FlushResult::safe) return 1;
        say(std::to_string(first_step + done - 1));
    }
    return logger.close(60s).written == 40 ? 0 : 1;
}

/// Needs a mount namespace of its own. Unmounts for real under one logger, and starts the next
/// before the mount is back. Prints the bare mount point's listing between two marks.
int log_through_unmount(const std::string& root) {
    const auto shell = [](const char* command) { return std::system(command) == 0; };
    if (::chdir(root.c_str()) < 0 || !shell("mount --bind storage drive")) return 1;
    const LoggerOptions options{.folder = "drive/logs", .spool = "spool", .stall_timeout = 60s};
    {
        Logger logger(options);
        logger.scalar("loss", 1, 0);
        if (logger.flush(60s) != FlushResult::safe || !shell("umount -l drive")) return 1;
        logger.scalar("loss", 2, 0);
        say(logger.close(60s).describe());
    }
    Logger logger(options);
    logger.scalar("loss", 3, 0);
    if (logger.flush(60s) != FlushResult::safe) return 1;
    if (!shell("echo \"bare: [$(ls drive)]\" && mount --bind storage drive")) return 1;
    return logger.close(60s).spool_bytes == 0 ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) try {
    const std::vector<std::string> words(argv, argv + argc);
    const auto& role = words.at(1);
    if (role == "worker") return serve(work);
    if (role == "parent") return keep_pool(words[0], words.at(2));
    if (role == "unheard") return serve_nobody();
    if (role == "unmount") return log_through_unmount(words.at(2));
    return log_until_killed(words.at(2), std::stoi(words.at(3)), std::stoi(words.at(4)));
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
