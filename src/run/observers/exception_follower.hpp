// Finds out whether a process goes on working after it has printed an exception.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "judge/exceptions/exception_reader.hpp"
#include "model/frame.hpp"
#include "trace/core/tracer.hpp"

namespace faultrun::run {

/// For an exception of Fate::outermost. `stack` has every frame of the thread that prints it: the
/// interpreter prints an uncaught one only when the program's own frames are gone.
void settle_fate(model::Exception& exception, const model::Stack& stack);

/// Follows the calls of such a process until it does something that is no part of exiting.
class ExceptionFollower {
public:
    using OnWork = std::function<void(const std::string& lineage)>;
    ExceptionFollower(trace::Tracer& tracer, std::string directory, OnWork on_work)
        : tracer_(tracer), directory_(std::move(directory)), on_work_(std::move(on_work)) {}

    void exception_printed(const trace::Caller& thread);
    /// Call it between the tracer's steps. Other threads are followed only from their next stop.
    void stop_other_threads();
    void call_returned(const trace::Call& call, long result, bool to_stderr);
    void process_started(const trace::Caller& process);
    void program_started(const trace::Caller& process);
    void process_ended(pid_t pid);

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

    bool is_work(Followed& process, const trace::Call& call, long result, bool to_stderr) const;

    trace::Tracer& tracer_;
    std::string directory_;
    OnWork on_work_;
    std::map<pid_t, Followed> followed_;
    bool has_new_exception_ = false;
    Time next_stop_;
};

}  // namespace faultrun::run
