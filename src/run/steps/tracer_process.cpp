#include "run/steps/tracer_process.hpp"

#include <unistd.h>

#include "run/batch/observation_codec.hpp"
#include "run/steps/subreaper.hpp"

namespace faultrun::run {

namespace {

// Stands in for init, which may reap the program's orphans late or never. A check that looks for a
// process would then find a zombie. Returns the encoded observation when all are reaped.
std::string trace_and_reap(const Scenario& scenario, RunSetting setting) {
    const Subreaper subreaper;
    setting.reaper = ::getpid();
    Forked tracer([&] { return encode(trace_launch(scenario, setting, [] {})); });
    // A process group counts as orphaned only if the adopting process is in another session.
    ::setsid();
    return tracer.wait([&] { Subreaper::reap_others(tracer.pid()); });
}

}  // namespace

bool has_later_steps(const Scenario& scenario) {
    return !scenario.teardown.empty() || !scenario.expect.check.empty() ||
           !scenario.expect.invariant.empty();
}

TracerProcess::TracerProcess(const Scenario& scenario, const RunSetting& setting)
    : scenario_(scenario), setting_(setting) {
    if (has_later_steps(scenario)) {
        process_.emplace([&] { return trace_and_reap(scenario, setting); });
    } else if (!setting.is_trial || !scenario.setup.empty()) {
        process_.emplace([&] { return encode(trace_launch(scenario, setting, [] {})); });
    }
}

Observation TracerProcess::wait(const std::function<void()>& meanwhile) {
    return process_ ? decode(process_->wait(meanwhile))
                    : trace_launch(scenario_, setting_, meanwhile);
}

}  // namespace faultrun::run
