#include "run/observers/deadlock.hpp"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>

#include "faults/net/loopback.hpp"
#include "trace/core/descriptors.hpp"
#include "trace/core/proc.hpp"

namespace faultrun::run {

namespace {

using trace::Caller;
using trace::ThreadState;
namespace proc = trace::proc;

constexpr std::size_t threads_described = 256;

// The library function in which the thread sleeps tells what kind of thing a futex is.
std::string kind_of_futex(const model::Stack& stack) {
    constexpr std::array<std::pair<std::string_view, const char*>, 6> kinds{{
        {"pthread_cond_", "a condition variable"},
        {"Condvar", "a condition variable"},
        {"sem_", "a semaphore"},
        {"pthread_rwlock", "a read-write lock"},
        {"pthread_barrier", "a barrier"},
        {"Mutex", "a mutex"},
    }};
    constexpr std::size_t near_the_top = 6;
    const bool in_python = !stack.frames.empty() && stack.frames.front().python;
    std::size_t depth = 0;
    for (const model::Frame& frame : stack.frames) {
        if (frame.python) continue;
        if (++depth > near_the_top) break;
        for (const auto& [part, kind] : kinds) {
            if (frame.function.find(part) == std::string::npos) continue;
            // Python builds its locks, conditions and queues on semaphores.
            return in_python && part == "sem_" ? "a Python lock or condition" : kind;
        }
    }
    return "";
}

// Whether it has a handler for a signal that one process may send to another. The handlers that
// runtimes set for errors, for children and for their own threads do not count.
bool catches_a_request(const proc::Status& status) {
    for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) {
        if (status.catches(signal)) return true;
    }
    return std::ranges::any_of(std::array{SIGINT, SIGQUIT, SIGALRM, SIGCONT, SIGWINCH, SIGPWR},
                               [&](int signal) { return status.catches(signal); });
}

}  // namespace

DeadlockFinder::DeadlockFinder(trace::Tracer& tracer, std::string directory, Outsiders outsiders)
    : tracer_(tracer), directory_(std::move(directory)), outsiders_(outsiders) {
    for (const int fd : proc::open_descriptors(::getpid())) {
        inherited_.insert(trace::describe_path(proc::fd_path(::getpid(), fd)).id);
    }
}

bool DeadlockFinder::expects_signal(const Caller& process) {
    const proc::Status status = proc::status(process.tid);
    if (outsiders_ == Outsiders::helpers && catches_a_request(status)) return true;
    if (outsiders_ != Outsiders::none &&
        std::ranges::any_of(std::array{SIGHUP, SIGUSR1, SIGUSR2, SIGTERM},
                            [&](int signal) { return status.catches(signal); })) {
        return true;
    }
    // Under a filter of the program's own, the question below might kill it.
    if (tracer_.has_own_filter(process.pid) || status.catches(SIGIO) ||
        proc::may_have_timers(process.tid))
        return true;
    bool has_alarm = true;
    tracer_.in_process_now(process.pid, [&](trace::Remote& remote) {
        const std::uint64_t timer = remote.put(itimerval{});
        remote.call(SYS_getitimer, ITIMER_REAL, timer);
        const timeval left = remote.get<itimerval>(timer).it_value;
        has_alarm = left.tv_sec != 0 || left.tv_usec != 0;
    });
    return has_alarm;
}

bool DeadlockFinder::is_between_tracees(const Caller& thread, int socket) {
    pid_t peer = 0;
    tracer_.in_process_now(thread.pid, [&](trace::Remote& remote) {
        const auto option = [&](int name, auto value) {
            const std::uint64_t address = remote.put(value);
            remote.call(SYS_getsockopt, socket, SOL_SOCKET, name, address,
                        remote.put(socklen_t{sizeof value}));
            return remote.get<decltype(value)>(address);
        };
        for (const int name : {SO_RCVTIMEO, SO_SNDTIMEO}) {
            const timeval timeout = option(name, timeval{});
            if (timeout.tv_sec != 0 || timeout.tv_usec != 0) return;
        }
        if (faults::address_family(trace::peer_name(remote, socket)) != AF_UNIX) return;
        peer = option(SO_PEERCRED, ucred{}).pid;
    });
    const std::vector<Caller> processes = tracer_.processes();
    return std::ranges::find(processes, peer, &Caller::pid) != processes.end();
}

bool DeadlockFinder::look() {
    const auto before = std::exchange(switches_, {});
    if (tracer_.has_work_ahead()) return false;
    Waits waits(tracer_, directory_, inherited_, outsiders_ == Outsiders::helpers);
    std::vector<std::pair<Caller, int>> sockets;
    const auto is_stuck = [&](const ThreadState& state) {
        const proc::Status status = proc::status(state.thread.tid);
        if (!state.asleep || status.state != 'S') return false;
        switches_[state.thread.tid] = status.switches;
        if (state.stalled) return true;
        const Wait wait = waits.of(*state.call);
        for (const int socket : wait.sockets) sockets.emplace_back(state.thread, socket);
        return wait.closed && (outsiders_ != Outsiders::helpers || state.call->targets->empty());
    };
    if (!tracer_.inspect(is_stuck) || switches_.empty() || switches_ != before) return false;

    // The rest takes calls inside the program. An alarm may have gone off just before them.
    tracer_.pause();
    const std::vector<Caller> processes = tracer_.processes();
    return std::ranges::none_of(processes, [&](const Caller& it) { return expects_signal(it); }) &&
           std::ranges::all_of(
               sockets, [&](const auto& it) { return is_between_tracees(it.first, it.second); }) &&
           tracer_.is_frozen();
}

std::vector<model::BlockedThread> DeadlockFinder::describe_threads(stacks::Unwinder& unwinder) {
    std::vector<model::BlockedThread> threads;
    tracer_.pause();
    Waits waits(tracer_, directory_, inherited_, outsiders_ == Outsiders::helpers);
    tracer_.inspect([&](const ThreadState& state) {
        const Caller& caller = state.thread;
        model::BlockedThread& thread = threads.emplace_back();
        thread.thread = caller.thread_id();
        thread.thread_name = proc::thread_name(caller.tid);
        thread.stack = unwinder.stack(caller.pid, caller.tid);
        if (state.call != nullptr) {
            for (const trace::Target& target : *state.call->targets)
                static_cast<void>(*target.peer);
            thread.syscall = state.call->syscall->name;
            if (state.asleep)
                thread.waits_for = state.stalled ? model::end_of_delay : waits.of(*state.call).text;
        }
        if (state.stopped) thread.waits_for = model::continuation;
        constexpr std::string_view vague = "a lock or condition";
        if (thread.waits_for.starts_with(vague)) {
            const auto kind =
                kind_of_futex(unwinder.stack(caller.pid, caller.tid, stacks::Detail::all));
            if (!kind.empty()) thread.waits_for.replace(0, vague.size(), kind);
        }
        return threads.size() < threads_described;
    });
    return threads;
}

}  // namespace faultrun::run
