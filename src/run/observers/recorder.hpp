// Records the program's processes, signals and exceptions, and keeps the timeline.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "run/observers/observer.hpp"

namespace faultrun::run {

/// Keeps both ends of a list: the oldest half for good, and the newest. Returns how many it cut.
template <class Item>
std::size_t make_room(std::vector<Item>& list, std::size_t limit) {
    if (list.size() < limit) return 0;
    const auto middle = list.begin() + static_cast<std::ptrdiff_t>(limit / 2);
    list.erase(middle, middle + static_cast<std::ptrdiff_t>(limit / 4));
    return limit / 4;
}

class Recorder final : public Observer {
public:
    explicit Recorder(LaunchContext& context);

    /// Whether a fault has fired. Until then, what is harmless is left out.
    bool is_after_fault() const { return is_after_fault_; }
    /// A glob for the path, with `*` for what changes from run to run.
    std::string place_of(std::string_view path) const;
    bool is_traced(pid_t pid) const { return pids_.contains(pid); }

    void add(TimelineEvent event);
    void caused_signal(int signal);
    void exception(const RaisedException& raised);
    /// Moves the thread's last exception to a frame of the user's.
    void relocate_exception(const ThreadId& thread, std::string place);
    /// The process has done further work since the exceptions that it has printed so far.
    void worked_on(const std::string& lineage);

    void add_to(trace::Plan& plan) const override;
    bool call_decided(const trace::Call& call, const trace::Action& action) override;
    void process_started(const trace::Caller& process) override;
    void program_started(const trace::Caller& process) override;
    void thread_ended(const trace::Caller& thread) override;
    void process_ended(const trace::Caller& process, sys::Exit exit) override;
    void signalled(const trace::Caller& thread, const siginfo_t& info) override;
    void finish() override;

private:
    struct LiveProcess {
        ProcessRecord record;
        std::map<int, Sender> senders;
    };

    bool is_stop(int signal) const { return launch_.stopped && signal == context_.scenario.stop; }
    Sender sender_of(const trace::Caller& thread, const siginfo_t& info) const;

    Launch& launch_ = context_.launch();
    std::string host_name_;
    bool is_after_fault_ = false;
    std::map<pid_t, LiveProcess> live_;
    std::set<pid_t> pids_;
};

}  // namespace faultrun::run
