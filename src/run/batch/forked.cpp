#include "run/batch/forked.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <stdexcept>
#include <system_error>

#include "run/steps/subreaper.hpp"
#include "sys/interrupts.hpp"
#include "sys/wait_status.hpp"
#include "trace/core/proc.hpp"

namespace faultrun::run {

namespace {

constexpr int threw = 1;
constexpr int lost_result = 2;
// `ulimit -f` holds for a memfd too.
constexpr int result_too_large = 3;

[[noreturn]] void be_child(pid_t parent, int result, const std::function<std::string()>& work) {
    ::prctl(PR_SET_PDEATHSIG, sys::end_request());
    if (::getppid() != parent) ::_exit(lost_result);
    int status = 0;
    std::string bytes;
    try {
        bytes = work();
    } catch (const std::exception& failure) {
        status = threw;
        bytes = failure.what();
    }
    try {
        sys::write_all(result, bytes, "a result");
    } catch (const std::system_error& failure) {
        status = failure.code() == std::errc::file_too_large ? result_too_large : lost_result;
    }
    ::_exit(status);
}

}  // namespace

Forked::Forked(const std::function<std::string()>& work)
    : result_(::memfd_create("result", MFD_CLOEXEC)) {
    if (!result_) sys::throw_errno("memfd_create");
    // A tracer that Ctrl-Z stopped could not let its program stop, or handle the signal.
    sigset_t shielded;
    sigset_t before;
    ::sigemptyset(&shielded);
    for (const int signal :
         {SIGINT, SIGHUP, SIGTERM, SIGCHLD, SIGTSTP, SIGTTIN, SIGTTOU, sys::end_request()}) {
        ::sigaddset(&shielded, signal);
    }
    // Under an inherited SIG_IGN the kernel would reap the child, and free its id for a stranger.
    ::signal(SIGCHLD, SIG_DFL);
    const pid_t parent = ::getpid();
    ::sigprocmask(SIG_BLOCK, &shielded, &before);
    pid_ = ::fork();
    if (pid_ == 0) be_child(parent, result_.get(), work);
    const int error = errno;
    ::sigprocmask(SIG_SETMASK, &before, nullptr);
    errno = error;
    if (pid_ < 0) sys::throw_errno("cannot start a process");
}

Forked::~Forked() {
    if (pid_ <= 0) return;
    ask_to_end();
    TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
}

void Forked::ask_to_end() {
    if (pid_ > 0 && !std::exchange(asked_, true)) signal_child(pid_, sys::end_request());
}

std::optional<std::string> Forked::poll() {
    int raw = 0;
    const pid_t ended = ::waitpid(pid_, &raw, WNOHANG);
    if (ended == 0) return std::nullopt;
    pid_ = -1;
    if (ended < 0) sys::throw_errno("cannot wait for a process of faultrun's own");
    const sys::Exit exit = sys::WaitStatus(raw).exit();
    auto bytes = sys::read_file(trace::proc::fd_path(::getpid(), result_.get()));
    if (bytes && exit == sys::Exit{}) return bytes;
    if (bytes && exit == sys::Exit{.code = threw}) throw std::runtime_error(*bytes);
    if (exit == sys::Exit{.code = result_too_large})
        throw std::system_error(EFBIG, std::generic_category(), "cannot pass on a run's result");
    throw std::runtime_error("a process of faultrun's own ended early: " + exit.describe());
}

std::string Forked::wait(const std::function<void()>& meanwhile) {
    const sys::Interrupts interrupts;
    for (;;) {
        if (auto bytes = poll()) return std::move(*bytes);
        interrupts.wait(meanwhile ? Clock::now() + meanwhile_interval : Time::max());
        if (meanwhile) meanwhile();
    }
}

}  // namespace faultrun::run
