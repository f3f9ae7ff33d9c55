// The part of `ready` that the run's own process sees to. Keepers and tracers watch ports and
// output.
#pragma once

#include <string>

#include "model/scenario.hpp"
#include "run/helpers/channel.hpp"
#include "run/steps/shell_step.hpp"

namespace faultrun::run {

/// Runs `ready.check`, if there is one, until it passes, and then sends `answered`.
class ReadyCheck {
public:
    ReadyCheck(const Readiness& ready, ShellSetting shell, const Channel& answers)
        : ready_(ready), shell_(std::move(shell)), answers_(answers) {}

    /// Runs the check if it is due, and returns when it next is.
    Time ask(Time deadline);
    /// Why it is not ready, as in "nothing listens on port 8080".
    std::string unmet() const;

private:
    const Readiness& ready_;
    ShellSetting shell_;
    const Channel& answers_;
    Time due_ = ready_.check.empty() ? Time::max() : Time{};
    std::string said_;
};

std::string port_is_taken(const std::string& port);

}  // namespace faultrun::run
