// Takes a call from its start to its result: applies the listener's decision, and hides from the
// program every wake-up that it would not have had untraced.
#pragma once

#include <algorithm>
#include <cstdint>
#include <set>

#include "trace/arch/registers.hpp"
#include "trace/core/tasks.hpp"
#include "trace/core/waiter.hpp"
#include "trace/core/world.hpp"
#include "trace/decode/decoder.hpp"
#include "trace/filter/narrower.hpp"

namespace faultrun::trace {

class SkippingClock;

/// Each function handles one kind of stop, and leaves resuming the thread to its caller.
class CallFlow {
public:
    CallFlow(World& world, Listener& listener, Decoder& decoder, Narrower& narrower, Tasks& tasks,
             Waiter& waiter)
        : world_(world),
          listener_(listener),
          decoder_(decoder),
          narrower_(narrower),
          tasks_(tasks),
          waiter_(waiter) {}

    /// A call, and where the thread made it.
    struct Place {
        int number;
        Args args;
        std::uint64_t ip;
        std::uint64_t sp;
        bool rewound = false;  ///< See Registers::is_rewound.
    };

    void at_entry(Task& task);
    void at_seccomp(Task& task);
    void at_exit(Task& task);
    /// The tracer, or a SIGCONT, stopped the thread.
    void at_wake_up(Task& task);
    void at_group_stop(Task& task);
    /// Sets Task::entering_handler if the thread must be stepped into the signal's handler.
    void at_signal(Task& task, int signal);
    void at_handler(Task& task);

    /// For a thread stopped on its way out of a call: whether a wake-up ended it.
    static bool was_cut(const Task& task);

    /// Follow the next so many calls to their results, watched or not.
    void follow_next(std::uint64_t calls) { to_follow_ = std::max(to_follow_, calls); }
    void follow_no_more() { to_follow_ = 0; }
    bool follows_all() const { return to_follow_ > 0; }

    void use_clock(SkippingClock& clock) { clock_ = &clock; }

    /// See World::cut_transfers.
    void cut_transfers(FileId file) { cut_.insert(file); }

    /// A Call for a thread that sleeps in one.
    std::unique_ptr<PendingCall> describe(const Task& task, int number, const Args& args);

private:
    PendingCall& enter(Task& task, const Place& place);
    bool handle_own(Task& task);
    void put_to_sleep(Task& task);
    void carry_out(Task& task, const Action& action);
    void adopt(Task& task);
    void settle(Task& task, Registers& registers);
    void go_on(Task& task, Registers& registers, long fallback);
    void finish(Task& task, Registers& registers, long result);
    bool yield_to_signal(Task& task);
    void wake_for_signals(const Task& task);
    void wake_at(const Task& task, Time time);

    World& world_;
    Listener& listener_;
    Decoder& decoder_;
    Narrower& narrower_;
    Tasks& tasks_;
    Waiter& waiter_;
    SkippingClock* clock_ = nullptr;
    std::set<FileId> cut_;
    std::uint64_t calls_ = 0;
    std::uint64_t to_follow_ = 0;
};

}  // namespace faultrun::trace
