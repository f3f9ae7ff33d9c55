// Watches the last stretch before the timeout, to tell a hang and a busy loop from slow progress.
#pragma once

#include <algorithm>
#include <chrono>
#include <map>
#include <set>
#include <string>
#include <tuple>

#include "run/observers/observer.hpp"
#include "trace/core/proc.hpp"

namespace faultrun::run {

/// How long a program, or a workload, is watched before it is called stuck.
inline Duration last_stretch(const Scenario& scenario) {
    return std::min<Duration>(std::chrono::seconds(1), scenario.timeout / 2);
}

/// It needs every call, from the moment that it is made.
class ActivityMeter final : public Observer {
public:
    /// `overhead` is the time that faultrun has spent on the program's calls so far.
    ActivityMeter(LaunchContext& context, Duration overhead);

    /// A thread's time is lost when it ends, so this must be called often.
    void sample(Time cutoff = Time::max());
    /// Shares of time are those of the program's clock, so work that was only brought forward by
    /// skipping does not make it look busy.
    Activity measure(Duration overhead);
    /// Whether it has done more than print, whatever it goes on to do.
    bool has_surely_worked() const {
        return moved_other_data_ || changed_files_ || child_succeeded_;
    }
    /// It is told of no more calls.
    void stop_following();

    void call_returned(const trace::Call& call, long result) override;
    void program_started(const trace::Caller& process) override;
    void process_ended(const trace::Caller& process, sys::Exit exit) override;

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
    bool was_slowed() const;

    Duration start_ = context_.now();
    Duration skipped_before_ = context_.launch().clock.skipped;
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
    bool moved_other_data_ = false;  ///< Not to stdout or stderr.
    bool served_ = false;
};

}  // namespace faultrun::run
