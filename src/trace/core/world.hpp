// The tracer's interfaces: what it tells a listener, and what the listener may ask of it.
#pragma once

#include <csignal>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sys/wait_status.hpp"
#include "trace/core/action.hpp"
#include "trace/decode/call.hpp"
#include "trace/filter/watch.hpp"

namespace faultrun::trace {

class Remote;

class World {
public:
    virtual ~World() = default;

    /// The time on the program's clock, which is ahead of Clock::now() by all that was skipped.
    /// `at` and Call::started go by it.
    virtual Time now() const = 0;
    virtual void at(Time time, std::function<void()> action) = 0;
    /// Calls `handler` whenever the descriptor is readable, until it returns false or is replaced.
    virtual void on_readable(int fd, std::function<bool()> handler) = 0;

    /// Puts one of the plans that were kept for later in force. Call it again whenever that plan's
    /// interests come to want more. It may pause().
    virtual void activate_plan(std::size_t plan) = 0;

    /// Every live thread, in order of creation.
    virtual std::vector<Caller> threads() const = 0;
    /// One live thread of each process.
    virtual std::vector<Caller> processes() const = 0;
    /// The traced process that started this one, while it lives.
    virtual std::optional<Caller> parent_of(pid_t pid) const = 0;
    virtual std::vector<Target> descriptors(const Caller& process) = 0;
    virtual std::optional<Target> descriptor(const Caller& process, int fd) = 0;
    /// Gives the addresses under which a socket that stands in for another is known from now on.
    virtual void name_socket(FileId socket, const std::string& peer, const std::string& local) = 0;
    /// The call with this id, if the thread is still in it. Its result must have been asked for.
    virtual const Call* call_in_progress(pid_t tid, std::uint64_t id) const = 0;

    /// As kill(2) would untraced: the signal goes to the thread that the kernel would have picked.
    /// Where the main thread blocks it, `preferred` is the first choice.
    virtual void signal_process(pid_t pid, int signal, pid_t preferred) = 0;
    virtual void signal_thread(const Caller& thread, int signal) = 0;

    /// Stops every thread until the listener returns. Blocked calls then start again, unnoticed by
    /// the program, and the listener hears of their results.
    virtual void pause() = 0;
    /// Runs calls inside a process: at once if one of its threads is stopped, as after pause(),
    /// else before it next runs. Nothing happens if the process dies first.
    virtual void in_process(pid_t pid, std::function<void(Remote&)> job) = 0;
    /// A paused write to `file` that has moved some bytes returns their count and does not go on.
    virtual void cut_transfers(FileId file) = 0;
};

class Listener {
public:
    virtual ~Listener() = default;

    /// A watched call starts, or starts again (Call::restarted).
    virtual Decision call_started(const Call& call) = 0;
    /// Returns the result that the program gets. The caller is still stopped. Also comes for calls
    /// that nobody asked about, after a signal or a pause and while all calls are followed.
    virtual long call_returned(const Call& call, long result) = 0;

    virtual void process_started(const Caller& /*process*/) {}
    virtual void program_started(const Caller& /*process*/) {}
    /// The thread ended by itself, not with its process.
    virtual void thread_ended(const Caller& /*thread*/) {}
    virtual void process_ended(const Caller& /*process*/, sys::Exit /*exit*/) {}
    /// The thread is stopped for a signal, which this may change. A si_signo of 0 drops it.
    virtual void amend_signal(const Caller& /*thread*/, siginfo_t& /*info*/) {}
    /// The thread is stopped, and about to take the signal.
    virtual void signalled(const Caller& /*thread*/, const siginfo_t& /*info*/) {}
    /// Something that the program did which the tracer cannot follow faithfully.
    virtual void notice(const std::string& /*text*/) {}
};

}  // namespace faultrun::trace
