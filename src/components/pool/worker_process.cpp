#include "components/pool/worker_process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <thread>

#include "sys/boost_process.hpp"
#include "sys/text.hpp"
#include "sys/wait_status.hpp"

namespace faultrun::components::detail {
namespace {

using namespace std::chrono_literals;

constexpr int first_spare_fd = worker_results_fd + 1;
constexpr int cannot_exec_status = 127;
/// Even SIGKILL does not end a process that waits for a dead disk.
constexpr auto kill_timeout = 500ms;

bool is_executable(const std::filesystem::path& path) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(path, ignored) && ::access(path.c_str(), X_OK) == 0;
}

// The next two functions run between fork and exec, so they make only async-signal-safe calls.

[[noreturn]] void fail_in_child(int results, int error) {
    const FrameHeader header{FrameKind::exec_failed, 0, static_cast<std::uint64_t>(error)};
    [[maybe_unused]] const auto written = ::write(results, &header, sizeof header);
    ::_exit(cannot_exec_status);
}

void prepare_child(pid_t parent, int jobs, int results) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != parent) ::_exit(cannot_exec_status);
    ::setpgid(0, 0);

    // Either pipe may have the number that the other needs, so both are moved higher first.
    const int spare_jobs = ::fcntl(jobs, F_DUPFD_CLOEXEC, first_spare_fd);
    const int spare_results = ::fcntl(results, F_DUPFD_CLOEXEC, first_spare_fd);
    if (spare_jobs < 0 || spare_results < 0) fail_in_child(results, errno);
    if (::dup2(spare_jobs, worker_jobs_fd) < 0 || ::dup2(spare_results, worker_results_fd) < 0) {
        fail_in_child(spare_results, errno);
    }
    // Outside the terminal's foreground group, reading the terminal would stop the worker.
    const int dev_null = ::open("/dev/null", O_RDONLY);
    if (dev_null > STDIN_FILENO) {
        ::dup2(dev_null, STDIN_FILENO);
        ::close(dev_null);
    }
    ::close_range(first_spare_fd, ~0U, 0);

    for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, SIG_DFL);
    sigset_t none;
    ::sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

/// Boost's own reporting waits for the exec, which a dead mount can stall, and leaves a zombie
/// when the exec fails. So it is turned off, and these hooks report in its place.
struct Launch : sys::bp::extend::handler {
    pid_t parent;
    int jobs;
    int results;
    int* fork_error;

    template <class Executor>
    void on_exec_setup(Executor& /*executor*/) const {
        prepare_child(parent, jobs, results);
    }
    template <class Executor>
    void on_exec_error(Executor& /*executor*/, const std::error_code& error) const {
        fail_in_child(worker_results_fd, error.value());
    }
    template <class Executor>
    void on_fork_error(Executor& /*executor*/, const std::error_code& error) const {
        *fork_error = error.value();
    }
};

}  // namespace

std::string find_program(const std::string& name) {
    if (name.find('/') != std::string::npos) {
        if (is_executable(name)) return std::filesystem::absolute(name);
        throw std::invalid_argument("pool: " + sys::printable(name) + " is not an executable file");
    }
    const char* search_path = std::getenv("PATH");
    for (const auto folder : sys::split(search_path != nullptr ? search_path : "/usr/bin", ':')) {
        const auto path = std::filesystem::path(folder) / name;
        if (is_executable(path)) return std::filesystem::absolute(path);
    }
    throw std::invalid_argument("pool: there is no program '" + sys::printable(name) + "' on PATH");
}

WorkerProcess::WorkerProcess(const std::vector<std::string>& command) {
    namespace bp = sys::bp;
    auto jobs = sys::make_pipe();
    auto results = sys::make_pipe();
    sys::set_nonblocking(jobs.write.get());
    sys::set_nonblocking(results.read.get());

    int fork_error = 0;
    const std::vector<std::string> arguments(command.begin() + 1, command.end());
    bp::child child(bp::exe = command.front(), bp::args = arguments, bp::ignore_error,
                    Launch{{}, ::getpid(), jobs.read.get(), results.write.get(), &fork_error});
    child.detach();
    if (fork_error != 0)
        throw std::system_error(fork_error, std::generic_category(), "cannot fork");
    pid_ = child.id();
    jobs_ = std::move(jobs.write);
    results_ = std::move(results.read);
}

void WorkerProcess::send(std::string frame) {
    unsent_ = std::move(frame);
    sent_ = 0;
}

void WorkerProcess::send_more() {
    if (sent_ == unsent_.size()) return;
    const auto count = ::write(jobs_.get(), &unsent_[sent_], unsent_.size() - sent_);
    if (count < 0 && errno != EAGAIN && errno != EINTR) sys::throw_errno("cannot write its pipe");
    if (count > 0) sent_ += count;
    if (sent_ == unsent_.size()) send({});
}

std::optional<Frame> WorkerProcess::receive() {
    for (;;) {
        if (auto frame = reader_.next()) return frame;
        switch (reader_.fill(results_.get())) {
            case FrameReader::Fill::got_bytes: break;
            case FrameReader::Fill::would_block: return std::nullopt;
            case FrameReader::Fill::ended: throw std::runtime_error("its pipe ended");
        }
    }
}

bool WorkerProcess::has_ended() const {
    // It stays a zombie, so that no other process can have its id when its group is killed.
    siginfo_t info{};
    if (::waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) < 0) return errno == ECHILD;
    return info.si_pid != 0;
}

bool WorkerProcess::wait_until(Time deadline) const {
    for (Duration pause = 100us; !has_ended(); pause = std::min<Duration>(2 * pause, 10ms)) {
        if (Clock::now() >= deadline) return false;
        std::this_thread::sleep_for(pause);
    }
    return true;
}

void WorkerProcess::close_pipes() {
    jobs_.reset();
    results_.reset();
}

std::string WorkerProcess::end(Time deadline) {
    if (pid_ < 0) return {};
    const bool by_itself = wait_until(deadline);
    // The worker may not have created its process group yet, or may have left it.
    if (!by_itself) ::kill(pid_, SIGKILL);
    ::kill(-pid_, SIGKILL);
    wait_until(Clock::now() + kill_timeout);

    // A caller that ignores SIGCHLD, or waits for any child, may have taken the status.
    int status = 0;
    const bool reaped = ::waitpid(std::exchange(pid_, -1), &status, WNOHANG) > 0;
    return reaped && by_itself ? sys::WaitStatus(status).exit().describe() : "";
}

}  // namespace faultrun::components::detail
