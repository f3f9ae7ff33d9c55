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

using For = Wait::For;
using trace::Caller;
using trace::ThreadState;
namespace proc = trace::proc;

constexpr std::size_t threads_described = 256;
constexpr std::size_t task_stacks_kept = 256;

// The library function in which the thread sleeps tells what kind of thing a futex is.
For kind_of_futex(const Stack& stack) {
    constexpr std::array<std::pair<std::string_view, For>, 6> kinds{{
        {"pthread_cond_", For::condition_variable},
        {"Condvar", For::condition_variable},
        {"sem_", For::semaphore},
        {"pthread_rwlock", For::read_write_lock},
        {"pthread_barrier", For::barrier},
        {"Mutex", For::mutex},
    }};
    constexpr std::size_t near_the_top = 6;
    const bool in_python = !stack.frames.empty() && stack.frames.front().is_python();
    std::size_t depth = 0;
    for (const Frame& frame : stack.frames) {
        if (!frame.is_native()) continue;
        if (++depth > near_the_top) break;
        for (const auto& [part, kind] : kinds) {
            if (frame.function.find(part) == std::string::npos) continue;
            // Python builds its locks, conditions and queues on semaphores.
            return in_python && part == "sem_" ? For::python_lock : kind;
        }
    }
    return For::futex;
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

DeadlockFinder::DeadlockFinder(LaunchContext& context) : context_(context) {
    for (const int fd : proc::open_descriptors(::getpid())) {
        inherited_.insert(trace::describe_path(proc::fd_path(::getpid(), fd)).id);
    }
}

bool DeadlockFinder::expects_signal(const Caller& process) {
    const proc::Status status = proc::status(process.tid);
    // A helper may send any signal, and under --inject the caller may send the usual ones.
    const bool has_helpers = context_.setting.has_helpers;
    if (has_helpers && catches_a_request(status)) return true;
    if ((has_helpers || context_.scenario.callers_streams) &&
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
    WaitAnalyser waits(context_, inherited_);
    std::vector<std::pair<Caller, int>> sockets;
    const auto is_stuck = [&](const ThreadState& state) {
        const proc::Status status = proc::status(state.thread.tid);
        if (!state.asleep || status.state != 'S') return false;
        switches_[state.thread.tid] = status.switches;
        if (state.stalled) return true;
        const WaitAnalysis wait = waits.of(*state.call);
        for (const int socket : wait.sockets) sockets.emplace_back(state.thread, socket);
        return wait.closed && (!context_.setting.has_helpers || state.call->targets->empty());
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

std::vector<BlockedThread> DeadlockFinder::describe_threads() {
    stacks::Unwinder& unwinder = context_.unwinder;
    std::vector<BlockedThread> threads;
    tracer_.pause();
    WaitAnalyser waits(context_, inherited_);
    tracer_.inspect([&](const ThreadState& state) {
        const Caller& caller = state.thread;
        BlockedThread& thread = threads.emplace_back();
        thread.thread = id_of(caller);
        thread.thread_name = proc::thread_name(caller.tid);
        thread.stack = unwinder.stack(caller.pid, caller.tid);
        if (state.call != nullptr) {
            for (const trace::Target& target : *state.call->targets) target.peer.capture();
            thread.syscall = state.call->syscall->name;
            if (state.asleep)
                thread.wait =
                    state.stalled ? Wait{For::injected_delay} : waits.described(*state.call);
        }
        if (state.stopped) thread.wait = {For::continuation};
        if (thread.wait.what == For::futex)
            thread.wait.what =
                kind_of_futex(unwinder.stack(caller.pid, caller.tid, stacks::Detail::all));
        return threads.size() < threads_described;
    });
    return threads;
}

std::vector<WaitingTasks> DeadlockFinder::describe_tasks() {
    std::vector<Caller> threads;
    tracer_.inspect([&](const ThreadState& state) {
        threads.push_back(state.thread);
        return threads.size() < threads_described;
    });
    std::vector<WaitingTasks> found;
    for (const Caller& process : tracer_.processes()) {
        std::vector<pid_t> tids;
        for (const Caller& thread : threads) {
            if (thread.pid == process.pid) tids.push_back(thread.tid);
        }
        for (WaitingTasks& tasks : context_.unwinder.tasks(process.pid, tids)) {
            tasks.process = process.process;
            found.push_back(std::move(tasks));
        }
    }
    std::ranges::stable_sort(found, {},
                             [](const WaitingTasks& it) { return own_frame(it.stack) == nullptr; });
    found.resize(std::min(found.size(), task_stacks_kept));
    return found;
}

}  // namespace faultrun::run
