// The clock of a program whose waiting is skipped. It runs with the real clock, ahead of it by a
// lead that grows at each jump. When to jump is for its user to decide.
#pragma once

#include <functional>
#include <vector>

#include "trace/clock/kernel_timers.hpp"
#include "trace/clock/vdso.hpp"
#include "trace/core/tasks.hpp"
#include "trace/core/waiter.hpp"

namespace faultrun::trace {

class CallFlow;

class SkippingClock {
public:
    SkippingClock(Tracer& tracer, Tasks& tasks, Waiter& waiter, CallFlow& flow, Duration lead);

    /// The calls that must stop for it.
    static std::vector<Watch> watches();

    Duration lead() const { return lead_; }
    Time now() const { return Clock::now() + lead_; }
    /// When a thread last stopped, in real time.
    Time last_stop() const { return last_stop_; }

    /// Whether, at one moment, every thread slept in a wait that only time or another thread could
    /// end. `is_idle` says so of each call that is not plainly such a wait. `rests` is asked first,
    /// about the same moment. Neither may pause.
    bool only_waits(const std::function<bool()>& rests,
                    const std::function<bool(const Call&)>& is_idle);
    /// Makes sure that next_deadline() knows of every timer. Returns false if that woke a thread,
    /// or if it cannot be done.
    bool has_all_deadlines();
    /// The first moment at which a wait ends or a timer fires.
    Time next_deadline() const;
    /// For a time at which only_waits().
    void jump_to(Time time);
    /// Whether some process cannot be made to follow the clock, so that it must not jump.
    bool has_unreachable_process() const {
        return has_foreign_process_ || timers_.has_unreachable();
    }

    // The rest is for the tracer.

    /// When wake_due has something to do.
    Time next_wake_up() const;
    void wake_due();
    void thread_stopped(pid_t tid) {
        last_stop_ = Clock::now();
        last_busy_ = tid;
    }
    void program_started(Task& task);
    void process_ended(pid_t pid) { timers_.forget(pid, false); }
    /// For a call that will really be made. Returns whether it must be followed to its end.
    bool call_started(Task& task);
    /// For a followed call at its exit: whether it was woken because its timeout has run out.
    bool has_timed_out(const PendingCall& pending, long result) const;
    /// Returns the result that the program gets.
    long call_returned(const PendingCall& pending, long result);

private:
    bool sleeps(Task& task, const std::function<bool(const Call&)>& is_idle);
    Duration cpu_time(const std::vector<Task*>& tasks) const;

    Tasks& tasks_;
    Waiter& waiter_;
    CallFlow& flow_;
    Duration lead_;
    Vdso vdso_;
    KernelTimers timers_;
    Time last_stop_ = Clock::now();
    pid_t last_busy_ = 0;
    std::vector<pid_t> unfollowed_;  ///< Threads that sleep on a socket, which may have a timeout.
    bool has_foreign_process_ = false;
};

}  // namespace faultrun::trace
