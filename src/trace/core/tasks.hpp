// What the tracer knows of each thread and process.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "sys/fd.hpp"
#include "trace/core/action.hpp"
#include "trace/core/loader.hpp"
#include "trace/core/memory.hpp"
#include "trace/core/proc.hpp"
#include "trace/core/world.hpp"
#include "trace/decode/call.hpp"
#include "trace/filter/filter_chain.hpp"

namespace faultrun::trace {

class Remote;

/// Where a thread is stopped.
enum class Stop : std::uint8_t {
    none,
    call_entry,  ///< Before the filter, while the thread is stepped from call to call.
    seccomp,
    call_exit,
    event,  ///< On its way to user code: interrupted by the tracer, new, or stopped with its group.
    other,
};

/// A call that the tracer follows to its end, through any restarts.
///
///   entry stop --> entered --> running --> the exit stop settles it, and the call is over
///                     ^         |   |
///                     |   Stall |   | a wake-up ends the call early
///                     |         v   v
///                     |    stalled --> interrupted --> a timeout or a real signal ends it
///                     |                     |
///                     +---------------------+ the thread makes the same call again
///
/// A call is `running` from its seccomp stop, which may be its first. A `stalled` one sleeps in
/// place of the real call, and is `interrupted` when that sleep ends.
struct PendingCall {
    enum class Phase : std::uint8_t { entered, running, stalled, interrupted };

    Call call;
    std::uint64_t ip = 0;
    std::uint64_t sp = 0;
    Phase phase = Phase::entered;
    bool wants_result = false;
    bool concerns_filters = false;  ///< The Narrower needs its result.
    bool presumed = false;  ///< Known from Registers::is_rewound only: it may have yet to begin.
    bool altered = false;   ///< Registers or memory must be restored at its exit.
    Patches patches;
    std::optional<Rewrite> rewrite;
    std::optional<std::uint64_t> limit;
    std::optional<Time> stalled_until;
    /// Bytes that earlier attempts moved, before a wake-up that the program must not notice.
    std::uint64_t moved = 0;
    /// While the call is interrupted: the Restart that it had at its exit stop, if it had one.
    std::optional<long> restart;
    /// Set while the tracer is restarting a call that the kernel had ended: what the call gives
    /// if it turns out that a real signal woke it.
    std::optional<long> fallback;
    /// When such a call's own timeout runs out, and what it gives then.
    std::optional<Time> deadline;
    long timeout_result = 0;
    bool is_timed_wait = false;  ///< It has had its deadline from the start: see SkippingClock.
    bool was_probed = false;     ///< It has been interrupted to learn whether it has a timeout.
};

/// Numbers the children of a process, and past the deepest lineage all of its descendants.
struct ChildNumbering {
    std::string lineage;
    int count = 0;
};

struct Process {
    pid_t pid = 0;
    std::string lineage;
    std::shared_ptr<ChildNumbering> children;
    std::string program;
    std::string started_as;
    Loader loader;
    FilterChain filters;
    bool wide = false;    ///< Its filters stop at all that any plan could need.
    bool behind = false;  ///< A filter that it needs could not be loaded.
    /// How many descriptors of interest in a row have come at numbers that were watched already.
    int known_numbers = 0;
    /// It has several threads and gets signals that it ignores: see Tracer::guard_transfers.
    bool guarded = false;
    bool shares_memory = true;  ///< With another process, for all that is known.
    int threads = 0;            ///< How many it has ever had.
    /// Jobs that wait for a thread to stop where it can run them.
    std::vector<std::function<void(Remote&)>> jobs;
};

/// A thread was seen asleep in a call that nobody follows.
struct SleepSample {
    Args args;
    std::uint64_t sleeps;  ///< See proc::Status::sleeps.
    Time seen;
    bool confirmed = false;
};

struct Task {
    pid_t tid = 0;
    std::shared_ptr<Process> process;
    int number = 1;
    std::uint64_t birth = 0;
    Stop stop = Stop::none;
    bool exiting = false;
    bool in_vfork = false;
    bool group_stopped = false;
    bool entering_handler = false;
    /// Where Registers::forgets_calls: interrupt() found it asleep in a call that nobody follows.
    bool was_woken = false;
    /// It is kept in a ptrace stop in place of a sleep, and counts as asleep until interrupt().
    bool held = false;
    /// Its timeout has run out, and it has been interrupted for that since it was last resumed.
    bool is_being_woken = false;
    std::optional<proc::SleepProbe> sleep_probe;
    pid_t awaits_end_of = 0;
    std::optional<SleepSample> last_sleep;
    std::unique_ptr<PendingCall> pending;
    /// Calls that will start again when a signal handler returns.
    std::vector<std::unique_ptr<PendingCall>> suspended;
    /// Signals sent with tgkill that must look like kill(2) from the given process.
    std::map<int, pid_t> forged;
    /// A signal that was sent again with tgkill, as it must arrive.
    std::optional<siginfo_t> resent;

    Caller caller() const;
    bool can_run_calls() const;
    /// Whether it has loaded a seccomp filter, which might kill it for a call of ours.
    bool has_own_filter() const;
    /// Asks for a stop. A blocked call wakes, as it would for a signal.
    void interrupt();
    /// Sends a signal to this thread that looks as if `sender` had sent it to the process.
    void raise(int signal, pid_t sender);
};

class Tasks {
public:
    Task* find(pid_t tid) const;
    /// The thread, if its pending call has this id.
    Task* find_in_call(pid_t tid, std::uint64_t call) const;
    std::size_t size() const { return tasks_.size(); }
    /// In order of creation.
    std::vector<Task*> select(const std::function<bool(const Task&)>& wanted) const;
    std::vector<Task*> all() const {
        return select([](const Task&) { return true; });
    }
    /// In any order.
    template <class Visit>
    void each(const Visit& visit) const {
        for (const auto& entry : tasks_) visit(*entry.second);
    }
    /// Those that have not begun to exit, the main thread first.
    std::vector<Task*> threads_of(pid_t pid) const;

    Task& add_root(pid_t pid);
    Task& add_thread(const std::shared_ptr<Process>& process, pid_t tid);
    Task& add_child(Process& parent, pid_t pid);
    /// A thread that execs takes over its leader's id.
    Task& take_over_leader(pid_t former_tid, pid_t pid);
    void remove(pid_t tid) { tasks_.erase(tid); }
    /// Forgets all threads of a process but its leader. One that dies in exec reports no end.
    void remove_other_threads(const Process& process);

private:
    std::unordered_map<pid_t, std::unique_ptr<Task>> tasks_;
    std::uint64_t births_ = 0;
};

}  // namespace faultrun::trace
