#include "cli/probes.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <stdexcept>

#include "sys/wait_status.hpp"
#include "trace/core/launch.hpp"
#include "trace/core/memory.hpp"
#include "trace/core/proc.hpp"
#include "trace/core/tracing_errors.hpp"
#include "trace/filter/seccomp_filter.hpp"

namespace faultrun::cli::probes {

namespace {

using namespace trace;

// A seized child that gets no further than its exec. Until then it is a copy of this process, so
// what our memory holds says what its memory must.
class Subject {
public:
    Subject() : launched_(launch(), build_filter(std::array{Watch{SYS_execve}})) {}
    Subject(const Subject&) = delete;
    Subject& operator=(const Subject&) = delete;
    ~Subject() {
        if (ended_) return;
        ::kill(pid(), SIGKILL);
        while (!wait().ended() && !ended_) ::ptrace(PTRACE_CONT, pid(), nullptr, nullptr);
    }

    pid_t pid() const { return launched_.pid(); }

    void run_to_stop() {
        for (sys::WaitStatus status = wait(); status.event() != PTRACE_EVENT_SECCOMP;
             status = wait()) {
            if (status.ended() && status.exit().signal == SIGSYS) {
                throw std::runtime_error("a child was killed by SIGSYS as it loaded a filter. " +
                                         allow_in_profile("seccomp and prctl"));
            }
            if (ended_) launched_.throw_failure();
            if (status.event() == PTRACE_EVENT_EXEC) {
                throw std::runtime_error(
                    "a seccomp filter did not stop a call. A sandbox that stands in for the "
                    "kernel must support SECCOMP_RET_TRACE");
            }
            if (::ptrace(PTRACE_CONT, pid(), nullptr, nullptr) < 0)
                throw std::runtime_error(why_not_traceable(errno, restrictions()));
        }
    }

private:
    Invocation launch() const {
        const GivenStream stream{null_.get()};
        return {.executable = "/bin/sh",
                .argv = {"sh", "-c", ":"},
                .directory = "/",
                .streams = {stream, stream, stream},
                .isolated = false};
    }

    sys::WaitStatus wait() {
        int raw = 0;
        const bool gone = TEMP_FAILURE_RETRY(::waitpid(pid(), &raw, __WALL)) < 0;
        ended_ = gone || sys::WaitStatus(raw).ended();
        return sys::WaitStatus(raw);
    }

    sys::Fd null_ = sys::open_file("/dev/null", O_RDWR);
    Launched launched_;
    bool ended_ = false;
};

}  // namespace

void tracing() {
    const Subject subject;
}

void filter_stop() {
    Subject().run_to_stop();
}

void call_info() {
    Subject subject;
    subject.run_to_stop();
    __ptrace_syscall_info info{};
    if (::ptrace(PTRACE_GET_SYSCALL_INFO, subject.pid(), sizeof info, &info) < 0)
        throw std::runtime_error(why_no_call_info(errno));
    if (info.op != PTRACE_SYSCALL_INFO_SECCOMP || info.seccomp.nr != SYS_execve)
        throw std::runtime_error(why_no_call_info(EIO));
}

void memory() {
    const std::string text = "as the child has it";
    const auto address = reinterpret_cast<std::uint64_t>(text.data());
    Subject subject;
    subject.run_to_stop();
    const auto require = [](bool done, const char* verb, const char* call) {
        if (done) return;
        const int error = errno;
        throw std::runtime_error(fmt::format("cannot {} a child's memory: {}. {}", verb,
                                             std::strerror(error),
                                             error == ENOSYS && !restrictions().filtered
                                                 ? "The kernel needs CONFIG_CROSS_MEMORY_ATTACH"
                                                 : allow_in_profile(call)));
    };
    require(peek_bytes(subject.pid(), address, text.size()) == text, "read", "process_vm_readv");
    require(
        poke_bytes(subject.pid(), address, "AS") && peek_bytes(subject.pid(), address, 2) == "AS",
        "write", "process_vm_writev");
}

void proc_entries() {
    Subject subject;
    subject.run_to_stop();
    const pid_t pid = subject.pid();
    const auto require = [&](bool read, const char* entry) {
        if (read) return;
        throw std::runtime_error(fmt::format(
            "/proc/PID/{} does not show a child as it is. /proc must be readable, and belong to "
            "this PID namespace: `mount -t proc proc /proc`, or `unshare --mount-proc`",
            entry));
    };
    require(proc::status(pid).parent == ::getpid(), "status");
    require(sys::read_link(proc::fd_path(pid, STDIN_FILENO)) == "/dev/null", "fd");
    require((proc::fd_info(pid, STDIN_FILENO).flags & O_ACCMODE) == O_RDWR, "fdinfo");
    require(!proc::mappings(pid).empty(), "maps");
    require(proc::sleeping_in(pid).value_or(proc::Sleep{-1}).number == SYS_execve, "syscall");
}

}  // namespace faultrun::cli::probes
