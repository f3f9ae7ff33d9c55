#include "trace/core/launch.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstring>
#include <stdexcept>

#include "sys/interrupts.hpp"
#include "sys/text.hpp"
#include "trace/core/proc.hpp"
#include "trace/core/tracing_errors.hpp"

namespace faultrun::trace {

namespace {

enum class Step : int { user, directory, filter, exec };

struct Failure {
    Step step;
    int error;
};

[[noreturn]] void become_program(const Invocation& invocation,
                                 const std::vector<sock_filter>& filter, int go, int failure) {
    const auto fail = [&](Step step) {
        const Failure report{step, errno};
        ::_exit(::write(failure, &report, sizeof report) < 0 ? 126 : 127);
    };
    char byte = 0;
    if (::read(go, &byte, 1) != 1) ::_exit(127);  // The tracer died before it had seized us.

    // Before Linux 5.11 they must be listed.
    if (invocation.isolated && ::close_range(0, UINT_MAX, CLOSE_RANGE_CLOEXEC) < 0) {
        for (const int fd : proc::open_descriptors(::getpid())) ::fcntl(fd, F_SETFD, FD_CLOEXEC);
    }
    for (int stream = 0; stream < 3; ++stream) {
        ::dup2(invocation.streams[stream].fd, stream);
        ::fcntl(stream, F_SETFD, 0);
    }
    if (invocation.user && !sys::become(*invocation.user)) fail(Step::user);
    if (::chdir(invocation.directory.c_str()) < 0) fail(Step::directory);
    const bool under_nohup = !invocation.isolated && ::signal(SIGHUP, SIG_DFL) == SIG_IGN;
    sys::reset_signals();
    if (under_nohup) ::signal(SIGHUP, SIG_IGN);

    const sock_fprog program{static_cast<unsigned short>(filter.size()),
                             const_cast<sock_filter*>(filter.data())};
    // Without the flag, kernels before 5.16 slow a filtered process with a Spectre mitigation.
    if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program) <
            0) {
        fail(Step::filter);
    }
    // Unlike execve, this runs a script that has no #! line, as a shell would.
    ::execvpe(invocation.executable.c_str(), sys::c_strings(invocation.argv).data(),
              sys::c_strings(invocation.environment).data());
    fail(Step::exec);
    __builtin_unreachable();
}

// A group's leader may not call setsid, which a program started by a script may. So the group is
// founded by a process that is gone before the program starts.
void move_to_new_group(pid_t pid) {
    // It shares our memory, since to copy that takes most of a fork's time.
    alignas(16) std::array<char, 16384> stack;
    const pid_t founder =
        ::clone([](void*) { return ::setpgid(0, 0); }, stack.data() + stack.size(),
                CLONE_VM | CLONE_VFORK | SIGCHLD, nullptr);
    if (founder < 0) sys::throw_errno("cannot start a process");
    siginfo_t info{};
    ::waitid(P_PID, founder, &info, WEXITED | WNOWAIT);
    const int moved = ::setpgid(pid, founder);
    ::waitpid(founder, nullptr, 0);
    if (moved < 0) sys::throw_errno("setpgid");
}

}  // namespace

Launched::Launched(const Invocation& invocation, const std::vector<sock_filter>& filter)
    : executable_(invocation.executable) {
    sys::Pipe go = sys::make_pipe();
    sys::Pipe failure = sys::make_pipe();
    pid_ = ::fork();
    if (pid_ < 0) sys::throw_errno("fork");
    if (pid_ == 0) {
        go.write.reset();
        become_program(invocation, filter, go.read.get(), failure.write.get());
    }
    failure_ = std::move(failure.read);
    try {
        if (invocation.isolated) move_to_new_group(pid_);
        constexpr long options = PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACESECCOMP |
                                 PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                                 PTRACE_O_TRACEVFORKDONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT;
        if (::ptrace(PTRACE_SEIZE, pid_, nullptr, options) < 0) {
            const int error = errno;
            throw std::runtime_error(why_not_traceable(error, restrictions()));
        }
        if (invocation.user) sys::share_ids_with(*invocation.user);
    } catch (...) {
        go.write.reset();
        ::waitpid(pid_, nullptr, 0);
        throw;
    }
    sys::write_all(go.write.get(), "g", "to the new process");
}

void Launched::throw_failure() const {
    Failure report{};
    if (::read(failure_.get(), &report, sizeof report) != sizeof report) {
        throw std::runtime_error("the program was killed before it could start");
    }
    const std::string reason = std::strerror(report.error);
    if (report.step == Step::user) throw std::runtime_error("cannot change the user: " + reason);
    if (report.step == Step::directory) {
        throw std::runtime_error("cannot enter the run directory: " + reason);
    }
    if (report.step == Step::filter) {
        throw std::runtime_error(why_no_filter(report.error));
    }
    throw std::runtime_error(fmt::format(
        "cannot run {}: {}{}", executable_, reason,
        report.error == ENOENT ? ". Is the interpreter on its first line installed?" : ""));
}

}  // namespace faultrun::trace
