// The ptrace loop: follows every thread, fork and exec of one program.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "sys/interrupts.hpp"
#include "trace/clock/skipping_clock.hpp"
#include "trace/core/call_flow.hpp"
#include "trace/core/launch.hpp"
#include "trace/core/sleep_sampler.hpp"
#include "trace/core/stop_poller.hpp"
#include "trace/core/waiter.hpp"
#include "trace/core/world.hpp"

namespace faultrun::trace {

struct ThreadState {
    Caller thread;
    const Call* call;  ///< The call that it is in, if any.
    bool asleep;       ///< It waits in that call, and is not just passing through.
    bool stopped;      ///< By job control.
    bool stalled;      ///< By a Stall.
};

/// It waits for any child, so it needs a process of its own.
class Tracer final : public World {
public:
    Tracer(Invocation invocation, Listener& listener);
    /// Kills whatever is left.
    ~Tracer() override;

    /// Gives the program a clock that can jump, and that starts `lead` ahead. The first plan must
    /// have SkippingClock::watches.
    SkippingClock& use_skipping_clock(Duration lead);
    /// Starts the program.
    void start(Plans plans);
    /// Handles what is ready, after waiting until `deadline` at most. Throws sys::Interrupted.
    /// At `cutoff` it leaves the rest for later, since a crowd of busy threads can starve the
    /// tracer.
    void step(Time deadline, Time cutoff = Time::max());

    /// How the program ended. Its descendants may live on.
    std::optional<sys::Exit> exit() const { return exit_; }
    bool has_tracees() const { return has_tracees_; }
    /// From now on the listener hears the result of every call.
    void follow_all_calls();
    void stop_following_calls() { flow_.follow_no_more(); }
    /// The same for the next so many calls, without waking anyone: a thread joins in at its next
    /// stop.
    void follow_next_calls(std::uint64_t calls) { flow_.follow_next(calls); }
    /// Whether some of the calls that the plans name do not stop.
    bool narrows() const { return narrower_.narrows(); }
    /// Passes on each thread, without disturbing it, for as long as `visit` returns true.
    bool inspect(const std::function<bool(const ThreadState&)>& visit);
    /// When the next action that was given to at() is due. It is now while a new thread is unknown.
    Time next_action() const;
    /// Whether a descriptor that was given to on_readable is readable now.
    bool has_input() const;
    /// Whether a timer is set or a stop is waiting to be handled.
    bool has_work_ahead();
    /// After pause(): whether every thread was woken by that alone, and will go back to sleep.
    bool is_frozen() const;
    /// Whether the process has loaded a seccomp filter, which might kill it for a call of ours.
    bool has_own_filter(pid_t pid) const;
    /// From now on, stops at these calls too in a stopped process and the children that it starts.
    /// Does nothing in one that has a filter of its own, or many of ours.
    void add_filter(pid_t pid, const std::vector<Watch>& watches);
    /// in_process, but only if it can be done at once.
    bool in_process_now(pid_t pid, const std::function<void(Remote&)>& job);
    /// Kills every tracee and waits for its end, of which the listener is not told.
    void kill_all();

    Time now() const override { return Clock::now() + lead(); }
    void at(Time time, std::function<void()> action) override;
    void on_readable(int fd, std::function<bool()> handler) override;
    void activate_plan(std::size_t plan) override { narrower_.begin(plan); }
    std::vector<Caller> threads() const override;
    std::vector<Caller> processes() const override;
    std::optional<Caller> parent_of(pid_t pid) const override;
    std::vector<Target> descriptors(const Caller& process) override;
    std::optional<Target> descriptor(const Caller& process, int fd) override {
        return decoder_.descriptor(process, fd);
    }
    void name_socket(FileId socket, const std::string& peer, const std::string& local) override {
        decoder_.name_socket(socket, peer, local);
    }
    const Call* call_in_progress(pid_t tid, std::uint64_t id) const override;
    void signal_process(pid_t pid, int signal, pid_t preferred) override;
    void signal_thread(const Caller& thread, int signal) override;
    void pause() override { pause_threads(std::nullopt); }
    void in_process(pid_t pid, std::function<void(Remote&)> job) override;
    void cut_transfers(FileId file) override { flow_.cut_transfers(file); }

private:
    /// A thread that has reported before its creator's clone event, which gives it its name.
    struct Unannounced {
        std::vector<Report> reports;
        Time since = Clock::now();

        bool has_ended() const { return !reports.empty() && reports.back().status.ended(); }
    };

    Duration lead() const { return clock_ ? clock_->lead() : Duration{}; }
    void wait(Time deadline);
    void dispatch(const Report& report);
    void resume(Task& task, int signal = 0);
    std::string peer_of(pid_t pid, int fd);
    std::string own_name_of(pid_t pid, int fd);
    void stop_a_thread(pid_t pid);
    void pause_threads(std::optional<pid_t> only);
    void on_clone(Task& task, const Report& report);
    void add_task(const std::shared_ptr<Process>& creator, pid_t tid, bool is_thread);
    void on_exec(const Report& report);
    bool amend_signal(Task& task, siginfo_t& info);
    void on_signal(Task& task, int signal);
    void guard_transfers(Task& task, const siginfo_t& info);
    void guard_socket_waits(const Task& task);
    void on_end(Task& task, sys::Exit exit);
    void adopt_unannounced();

    Invocation invocation_;
    Listener& listener_;
    sys::Interrupts interrupts_;
    Tasks tasks_;
    Waiter waiter_{tasks_};
    Decoder decoder_;
    Narrower narrower_{*this, decoder_, tasks_, [this](pid_t pid) { stop_a_thread(pid); }};
    CallFlow flow_{*this, listener_, decoder_, narrower_, tasks_, waiter_};
    std::optional<SkippingClock> clock_;
    SleepSampler sampler_;
    StopPoller poller_;
    std::optional<Launched> launched_;
    std::map<pid_t, Unannounced> unannounced_;
    std::map<FileId, std::string> peers_;
    std::multimap<Time, std::function<void()>> timers_;
    std::map<int, std::function<bool()>> readers_;
    std::optional<sys::Exit> exit_;
    /// The last process to end, which adopts a child whose creator was killed inside clone.
    std::shared_ptr<Process> last_ended_;
    bool started_ = false;
    bool has_tracees_ = false;
    bool pausing_ = false;
};

}  // namespace faultrun::trace
