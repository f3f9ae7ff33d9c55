// Proves a deadlock without waiting for the timeout, and says what each thread waits for.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/observation.hpp"
#include "run/observers/waits.hpp"
#include "stacks/unwinder.hpp"
#include "trace/core/tracer.hpp"

namespace faultrun::run {

class DeadlockFinder {
public:
    /// Who else there is: the `caller` may send a signal, and `helpers` that `setup` left running
    /// may also hold the program's pipes and sockets.
    enum class Outsiders : std::uint8_t { none, caller, helpers };
    DeadlockFinder(trace::Tracer& tracer, std::string directory, Outsiders outsiders);

    /// True if no thread has run since the last look, and nothing can ever wake one.
    bool look();

    /// Stops every thread for good.
    std::vector<model::BlockedThread> describe_threads(stacks::Unwinder& unwinder);

private:
    bool expects_signal(const trace::Caller& process);
    bool is_between_tracees(const trace::Caller& thread, int socket);

    trace::Tracer& tracer_;
    std::string directory_;
    Outsiders outsiders_;
    std::set<trace::FileId> inherited_;
    std::map<pid_t, std::uint64_t> switches_;
};

}  // namespace faultrun::run
