// The process in which a program is traced.
#pragma once

#include <functional>
#include <optional>

#include "model/observation.hpp"
#include "run/batch/forked.hpp"
#include "run/run_setting.hpp"

namespace faultrun::run {

/// The tracer waits for any child, so it must have none but the program. A process of its own also
/// leaves the caller to clean up if the program kills its parent. But that costs an eighth of a
/// short run, so a search's trial with no shell step is traced by the caller, in wait().
class TracerProcess {
public:
    TracerProcess(const Scenario& scenario, const RunSetting& setting);

    /// Calls `meanwhile` every so often.
    Observation wait(const std::function<void()>& meanwhile);

private:
    const Scenario& scenario_;
    const RunSetting& setting_;
    std::optional<Forked> process_;
};

/// Whether any shell command is run after the program.
bool has_later_steps(const Scenario& scenario);

/// Takes over the calling process's children and signals. Calls `meanwhile` every so often.
Observation trace_launch(const Scenario& scenario, const RunSetting& setting,
                         const std::function<void()>& meanwhile);

}  // namespace faultrun::run
