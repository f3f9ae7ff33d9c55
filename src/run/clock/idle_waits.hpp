// Tells the waits that only time or a traced thread can end from those on a disk, a device or an
// untraced process. Where that is not certain, a wait is not idle.
#pragma once

#include <set>
#include <string>

#include "run/clock/socket_survey.hpp"

namespace faultrun::run {

class IdleWaits {
public:
    /// The program must not have started yet, or have only what the tracer gave it.
    IdleWaits(LaunchContext& context, const SocketSurvey& sockets);

    /// For a call in which a thread sleeps.
    bool is_idle(const trace::Call& call);
    /// What the last wait that was not idle was on. Empty if it was on no descriptor.
    const std::string& obstacle() const { return obstacle_; }

private:
    bool is_quiet(const trace::Caller& caller, const trace::Target& target, int depth);
    bool has_outsiders() const { return context_.setting.has_helpers || context_.has_clients(); }

    LaunchContext& context_;
    const SocketSurvey& sockets_;
    std::set<trace::FileId> inherited_;
    std::string obstacle_;
};

}  // namespace faultrun::run
