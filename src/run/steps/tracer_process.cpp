#include "run/steps/tracer_process.hpp"

#include <unistd.h>

#include <algorithm>

#include "run/batch/observation_codec.hpp"
#include "run/steps/subreaper.hpp"
#include "sys/interrupts.hpp"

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
           !scenario.expect.invariant.empty() || scenario.is_server() || scenario.recover ||
           !scenario.services.empty() || scenario.ready.is_given() ||
           std::ranges::any_of(scenario.faults, loses_data, &Fault::effect);
}

TracerProcess::TracerProcess(Scenario scenario, RunSetting setting)
    : scenario_(std::move(scenario)), setting_(std::move(setting)) {
    if (scenario_.is_server() || scenario_.ready.is_given()) {
        channels_ = Channels{};
        setting_.wiring.to_tracer = &channels_->to_tracer;
        setting_.wiring.from_tracer = &channels_->from_tracer;
    }
    if (has_later_steps(scenario_)) {
        process_.emplace([this] { return trace_and_reap(scenario_, setting_); });
    } else if (!setting_.is_trial || !scenario_.setup.empty() || !scenario_.user.empty()) {
        process_.emplace([this] { return encode(trace_launch(scenario_, setting_, [] {})); });
    }
    if (channels_) channels_->to_tracer.leave_reading();
}

bool TracerProcess::has_ended() {
    if (!result_) result_ = process_->poll();
    return result_.has_value();
}

std::optional<Message> TracerProcess::next_message(Time limit) {
    const sys::Interrupts interrupts;
    std::vector<pollfd> fds{{channels_->from_tracer.fd(), POLLIN, 0}};
    if (!has_ended()) interrupts.wait(fds, limit);
    return channels_->from_tracer.receive();
}

Observation TracerProcess::wait(const std::function<void()>& meanwhile) {
    if (!process_) return trace_launch(scenario_, setting_, meanwhile);
    if (!result_) result_ = process_->wait(meanwhile);
    return decode(*result_);
}

}  // namespace faultrun::run
