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
    TracerProcess(Scenario scenario, RunSetting setting);

    /// Calls `meanwhile` every so often.
    Observation wait(const std::function<void()>& meanwhile);

    /// The rest is for a server, or a program with a `ready`.
    const Channel& inbox() const { return channels_->to_tracer; }
    /// The tracer's next message, or nothing if the launch has ended or `limit` has come.
    std::optional<Message> next_message(Time limit);
    bool has_ended();

private:
    struct Channels {
        Channel to_tracer;
        Channel from_tracer;
    };

    Scenario scenario_;
    RunSetting setting_;
    std::optional<Channels> channels_;
    std::optional<Forked> process_;
    std::optional<std::string> result_;
};

/// Whether any command is run beside the program or after it.
bool has_later_steps(const Scenario& scenario);

/// Takes over the calling process's children and signals. Calls `meanwhile` every so often.
Observation trace_launch(const Scenario& scenario, const RunSetting& setting,
                         const std::function<void()>& meanwhile);

}  // namespace faultrun::run
