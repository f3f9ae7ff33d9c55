// Finds out whether a process goes on working after it has printed an exception.
#pragma once

#include <map>
#include <set>

#include "run/observers/error_output.hpp"
#include "run/observers/recorder.hpp"

namespace faultrun::run {

/// Follows the calls of such a process until it does something that is no part of exiting.
class ExceptionFollower final : public Observer {
public:
    ExceptionFollower(LaunchContext& context, Recorder& recorder, const ErrorOutput& error_output)
        : Observer(context), recorder_(recorder), error_output_(error_output) {}

    /// See ErrorOutput::OnException.
    void printed(const trace::Caller& thread, RaisedException raised, bool writing);

    void call_returned(const trace::Call& call, long result) override;
    void process_started(const trace::Caller& process) override;
    void program_started(const trace::Caller& process) override;
    void process_ended(const trace::Caller& process, sys::Exit exit) override;
    void between_steps() override;

private:
    struct Followed {
        trace::Caller printer;
        Time printed;
        Time last_write;
        std::map<trace::FileId, int> writes;
        std::set<pid_t> new_children;
        int calls = 0;
        int steps_of_others = 0;
    };

    bool is_work(Followed& process, const trace::Call& call, long result) const;

    Recorder& recorder_;
    const ErrorOutput& error_output_;
    std::map<pid_t, Followed> followed_;
    bool has_new_exception_ = false;
    Time next_stop_;
};

}  // namespace faultrun::run
