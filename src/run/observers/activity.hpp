// Watches the last stretch before the timeout, to tell a hang and a busy loop from slow progress.
#pragma once

#include <chrono>
#include <map>
#include <set>
#include <string>
#include <tuple>

#include "model/observation.hpp"
#include "trace/core/proc.hpp"
#include "trace/core/world.hpp"

namespace faultrun::run {

/// False for the errors that only say "not yet" or "not here", which healthy programs meet all day.
bool is_real_failure(const trace::Call& call, long result);

class ActivityMeter {
public:
    /// `overhead` is the time that faultrun has spent on the program's calls so far.
    ActivityMeter(trace::World& world, std::string directory, Duration overhead);

    /// `injected` says that a fault made this result.
    void call_returned(const trace::Call& call, long result, bool injected);
    void program_started(const trace::Caller& process);
    void process_ended(const trace::Caller& process, sys::Exit exit);
    /// A fault shortened or delayed a call.
    void note_slowed() { slowed_ = true; }
    /// A thread's time is lost when it ends, so this must be called often.
    void sample(Time cutoff = Time::max());
    model::Activity finish(Duration overhead);

private:
    struct Usage {
        trace::proc::CpuTime first;
        trace::proc::CpuTime last;
        std::uint64_t transfers = 0;  ///< Its calls that moved data.
    };
    struct Failures {
        int error = 0;
        std::uint64_t in_a_row = 0;
        bool real = false;
    };

    /// A process that was started during the stretch.
    struct Child {
        std::string command;
        bool waited = false;
    };

    void note_change(const trace::Call& call, long result);
    bool has_left_files() const;

    trace::World& world_;
    std::string directory_;
    Time start_ = Clock::now();
    std::chrono::system_clock::time_point start_date_ = std::chrono::system_clock::now();
    Duration overhead_before_;
    std::map<pid_t, Usage> usage_;
    std::set<pid_t> old_processes_;
    std::map<std::tuple<std::string_view, std::string>, Failures> failures_;
    std::map<pid_t, Child> children_;
    std::set<std::string> failed_commands_;
    std::set<std::string> made_paths_;
    bool child_succeeded_ = false;
    bool changed_files_ = false;
    bool moved_data_ = false;
    bool slowed_ = false;
};

}  // namespace faultrun::run
