// Writes what happens in a run into its Observation, within bounds.
#pragma once

#include <csignal>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/observation.hpp"
#include "stacks/unwinder.hpp"
#include "trace/decode/call.hpp"

namespace faultrun::run {

class Recorder {
public:
    Recorder(model::Observation& observation, std::string directory, stacks::Unwinder& unwinder);

    Duration now() const { return Clock::now() - start_; }
    bool has_begun() const { return begun_; }

    void matched(std::size_t fault, const trace::Caller& caller, const trace::Target* target);
    void injected(std::size_t fault, const trace::Call& call, const trace::Target* target,
                  const std::string& result, std::uint64_t nth);
    void event_began(std::size_t fault, const std::string& name, const std::string& place);
    void event_ended(const std::string& text);
    void caused_signal(int signal);
    /// The call opens a file with O_EXCL, so its name may well be random.
    void creates_exclusively(const trace::Call& call);
    void failed_call(const trace::Call& call, long result);
    void exception(const model::RaisedException& raised);
    /// The process has done further work since the exceptions that it has printed so far.
    void worked_on(const std::string& lineage);
    void notice(const std::string& text);
    void cannot_imitate(const std::string& text);

    void process_started(const trace::Caller& process);
    void program_started(const trace::Caller& process);
    void thread_ended(const trace::Caller& thread);
    void process_ended(const trace::Caller& process, sys::Exit exit);
    void signalled(const trace::Caller& thread, const siginfo_t& info);
    /// SIGKILL makes no stop, so its sender is known only from the call that sends it.
    void sends_kill(const trace::Caller& sender, pid_t pid);

    void finish();

private:
    struct Live {
        model::ProcessRecord record;
        std::map<int, std::string> senders;
    };
    struct Matches {
        pid_t first_thread = 0;
        std::string last_path;
        std::string last_glob;
        std::map<std::string, std::uint64_t> per_glob;
        /// The last few, since a hit may be reported only when its call returns.
        std::deque<model::Hit> recent;
        std::uint64_t count = 0;
        std::uint64_t injections = 0;
    };

    void add(model::TimelineEvent happening);
    std::string place_of(const std::string& target) const;
    std::string sender_of(const trace::Caller& thread, const siginfo_t& info) const;

    model::Observation& seen_;
    std::string directory_;
    stacks::Unwinder& unwinder_;
    std::string host_name_;
    Time start_ = Clock::now();
    bool begun_ = false;
    std::map<pid_t, Live> live_;
    std::set<pid_t> pids_;
    std::set<std::string> temporaries_;
    std::vector<Matches> matches_;
};

}  // namespace faultrun::run
