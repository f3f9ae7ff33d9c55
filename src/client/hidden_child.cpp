// A child that is cloned without an exit signal sends no SIGCHLD, is not reaped when SIGCHLD is
// ignored, and is invisible to an ordinary wait(). But exec resets the exit signal to SIGCHLD. So
// that child is an intermediate process, which starts the program as its own child and waits.

#include "client/hidden_child.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdint>
#include <memory>
#include <new>
#include <system_error>

#include "sys/fd.hpp"
#include "sys/text.hpp"

// This marks code that runs in a copy of the caller, where another thread may have held any lock,
// even a sanitizer's. Such code calls only syscall(), which sanitizers do not intercept.
#if __has_attribute(disable_sanitizer_instrumentation)
#define AFTER_CLONE __attribute__((disable_sanitizer_instrumentation, no_sanitize("address")))
#else
#define AFTER_CLONE __attribute__((no_sanitize("address", "thread")))
#endif

namespace faultrun::client {

namespace {

constexpr int streams = 3;
using SignalMask = std::uint64_t;  // The kernel's mask is shorter than sigset_t.

/// This lives in memory that the caller, the intermediate process and the program share.
struct SharedState {
    char* const* argv;
    char* const* environment;
    int stream[streams];
    long descriptor_limit;
    pid_t caller;
    int error = 0;
    int status = 0;
};

AFTER_CLONE void exit_with(SharedState& state, int error) {
    if (error != 0) state.error = error;
    ::syscall(SYS_exit_group, 0);
}

AFTER_CLONE void set_death_signal(SharedState& state, long parent, int signal) {
    ::syscall(SYS_prctl, PR_SET_PDEATHSIG, static_cast<long>(signal), 0L, 0L, 0L);
    if (::syscall(SYS_getppid) != parent) exit_with(state, ESRCH);
}

AFTER_CLONE void exec_program(SharedState& state, long intermediate) {
    set_death_signal(state, intermediate, SIGTERM);
    const SignalMask none = 0;
    ::syscall(SYS_rt_sigprocmask, SIG_SETMASK, &none, nullptr, sizeof none);
    ::syscall(SYS_execve, state.argv[0], state.argv, state.environment);
    exit_with(state, errno);
}

AFTER_CLONE void run_intermediate(SharedState& state) {
    set_death_signal(state, state.caller, SIGKILL);
    ::syscall(SYS_setpgid, 0, 0);
    // All zeros are SIG_DFL with no flags, whatever the processor's layout of the structure.
    static constexpr std::uint64_t default_action[4] = {};
    for (int signal = 1; signal < NSIG; ++signal)
        ::syscall(SYS_rt_sigaction, signal, default_action, nullptr, sizeof(SignalMask));

    for (int fd = 0; fd < streams; ++fd) {
        if (::syscall(SYS_dup3, state.stream[fd], fd, 0) < 0) exit_with(state, errno);
    }
    // A copy of one of the caller's pipes would keep its reader from seeing end of file.
    if (::syscall(SYS_close_range, streams, ~0U, 0) < 0) {
        for (long fd = streams; fd < state.descriptor_limit; ++fd) ::syscall(SYS_close, fd);
    }

    const long self = ::syscall(SYS_getpid);
    const long program = ::syscall(SYS_clone, static_cast<long>(SIGCHLD), 0L, 0L, 0L, 0L);
    if (program == 0) exec_program(state, self);
    const bool waited = program > 0 && ::syscall(SYS_wait4, program, &state.status, 0, nullptr) > 0;
    exit_with(state, waited ? 0 : errno);
}

AFTER_CLONE long start_intermediate(SharedState& state) {
    // No handler of the caller's may run in the copy.
    const SignalMask all = ~SignalMask{0};
    SignalMask before = 0;
    ::syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    // Without CLONE_UNTRACED, a debugger would take the child for a thread, and strace -f would
    // keep faultrun from tracing.
    const long pid = ::syscall(SYS_clone, static_cast<long>(CLONE_UNTRACED), 0L, 0L, 0L, 0L);
    if (pid == 0) run_intermediate(state);
    ::syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, nullptr, sizeof all);
    return pid;
}

// Where the caller has closed a standard stream, a new descriptor takes its number.
sys::Fd above_streams(const sys::Fd& fd) {
    sys::Fd moved(fd ? ::fcntl(fd.get(), F_DUPFD_CLOEXEC, streams) : -1);
    if (!moved) sys::throw_errno("cannot make a stream for it");
    return moved;
}

// Unlike a pipe, a memory file needs no reader while the program runs, and no end of file.
sys::Fd memory_file() {
    return above_streams(sys::Fd(::memfd_create("faultrun", MFD_CLOEXEC)));
}

std::string contents(const sys::Fd& file) {
    auto text = sys::read_file("/proc/thread-self/fd/" + std::to_string(file.get()));
    if (!text) sys::throw_errno("cannot read its output");
    return std::move(*text);
}

auto map_shared(const SharedState& state) {
    void* memory =
        ::mmap(nullptr, sizeof state, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) sys::throw_errno("mmap");
    const auto unmap = [](SharedState* it) { ::munmap(it, sizeof *it); };
    return std::unique_ptr<SharedState, decltype(unmap)>(new (memory) SharedState(state), unmap);
}

}  // namespace

ProcessResult run_hidden(const std::vector<std::string>& argv,
                         const std::vector<std::string>& env) {
    const sys::Fd in = above_streams(sys::open_file("/dev/null", O_RDONLY));
    const sys::Fd out = memory_file();
    const sys::Fd err = memory_file();
    const std::vector<char*> arguments = sys::c_strings(argv);
    const std::vector<char*> variables = sys::c_strings(env);
    const auto state = map_shared({.argv = arguments.data(),
                                   .environment = variables.data(),
                                   .stream = {in.get(), out.get(), err.get()},
                                   .descriptor_limit = ::sysconf(_SC_OPEN_MAX),
                                   .caller = ::getpid()});

    const auto pid = static_cast<pid_t>(start_intermediate(*state));
    if (pid < 0) sys::throw_errno("cannot start a process");
    int status = 0;
    if (TEMP_FAILURE_RETRY(::waitpid(pid, &status, __WCLONE)) < 0) sys::throw_errno("waitpid");
    if (state->error != 0) throw std::system_error(state->error, std::generic_category());
    return {sys::WaitStatus(status != 0 ? status : state->status).exit(), contents(out),
            contents(err)};
}

}  // namespace faultrun::client
