// Collects the kernel's reports on tracees into a queue, so that each gets its turn.
#pragma once

#include <csignal>
#include <cstdint>
#include <deque>
#include <optional>

#include "sys/wait_status.hpp"
#include "trace/core/tasks.hpp"

namespace faultrun::trace {

struct Report {
    pid_t tid;
    sys::WaitStatus status;
    /// For PTRACE_EVENT_EXIT: the thread is leaving by exit(2), not with its process.
    bool own_exit = false;
    /// For that event and for the thread's end: how it ends.
    sys::Exit exit;
    /// For a clone or fork, the new thread. For an exec, the id that the thread had before. It is 0
    /// if the thread was killed before it could be asked.
    pid_t other = 0;
    std::uint64_t clone_flags = 0;
    /// Another thread's exec has ended this one and taken its id since it stopped.
    bool superseded = false;

    bool is_clone() const;
};

/// The signal or event for which a thread is stopped. Nothing if it has been killed since: SIGKILL
/// moves it on to its exit stop, where ptrace goes on answering, but about the exit.
std::optional<siginfo_t> stop_info(pid_t tid);

class Waiter {
public:
    explicit Waiter(Tasks& tasks) : tasks_(tasks) {}

    /// Queues whatever is ready. Returns false once there are no tracees at all.
    bool collect();
    /// Waits for the next report on one thread, and queues those on others.
    Report await(pid_t tid);
    /// Applies the queued reports on a thread that has only now become known.
    void recognise(pid_t tid);

    std::deque<Report>& reports() { return reports_; }

private:
    std::optional<Report> next(int flags, pid_t only = -1);
    void collect_one_by_one();
    void mark(const Report& report);

    Tasks& tasks_;
    std::deque<Report> reports_;
};

}  // namespace faultrun::trace
