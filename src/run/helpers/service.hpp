// One of a scenario's services, in the care of a keeper process.
#pragma once

#include <optional>
#include <string>

#include "model/helper.hpp"
#include "model/scenario.hpp"
#include "run/batch/forked.hpp"
#include "run/helpers/channel.hpp"
#include "run/steps/shell_step.hpp"

namespace faultrun::run {

/// A service is all the processes that its command starts, so one that daemonises is still there.
/// Its events are timed from the clock's epoch.
class RunningService {
public:
    /// `scenario` must outlive it.
    RunningService(const Scenario& scenario, const Service& service, ShellSetting shell,
                   const Channel* to_tracer);

    /// Where `signal` and `revive` go.
    const Channel& inbox() const { return inbox_; }
    const std::string& name() const { return service_.name; }

    /// These two throw if it has ended by itself, and the first if it is not ready in time.
    void await_ready(Duration limit);
    void check_alive();
    /// Ends it, unless that is done, and gives its record. Sets `error` if it had ended by itself.
    HelperRecord stop(std::string& error);

private:
    void take_result(const std::string& bytes);

    const Service& service_;
    ShellSetting shell_;
    Channel inbox_;
    Channel outbox_;
    std::optional<Forked> keeper_;
    std::optional<HelperRecord> record_;
    std::string error_;
};

}  // namespace faultrun::run
