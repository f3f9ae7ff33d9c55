// Proves a deadlock without waiting for the timeout, and says what each thread waits for.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "run/observers/waits.hpp"

namespace faultrun::run {

class DeadlockFinder {
public:
    explicit DeadlockFinder(LaunchContext& context);

    /// True if no thread has run since the last look, and nothing can ever wake one.
    bool look();

    /// Stops every thread for good.
    std::vector<BlockedThread> describe_threads();
    /// After describe_threads().
    std::vector<WaitingTasks> describe_tasks();

private:
    bool expects_signal(const trace::Caller& process);
    bool is_between_tracees(const trace::Caller& thread, int socket);

    LaunchContext& context_;
    trace::Tracer& tracer_ = context_.tracer;
    std::set<trace::FileId> inherited_;
    std::map<pid_t, std::uint64_t> switches_;
};

}  // namespace faultrun::run
