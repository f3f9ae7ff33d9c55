// The steps that start the program or its recovery, and take in what the tracer saw.

#include <fmt/core.h>

#include <algorithm>

#include "run/helpers/port_lease.hpp"
#include "run/helpers/readiness.hpp"
#include "run/steps/steps.hpp"
#include "run/steps/untraced.hpp"
#include "sys/lookup.hpp"

namespace faultrun::run {

namespace {

void need_capture(const std::string& stream, const std::string& file,
                  const std::vector<std::string>& patterns) {
    if (patterns.empty() || !std::filesystem::path(file).is_absolute()) return;
    throw std::runtime_error(
        fmt::format("expect.{0} cannot be checked, since {0} goes to {1}: send it to a file in the "
                    "run directory, or leave it to be captured",
                    stream, file));
}

std::filesystem::path recovery_folder(const RunState& run) {
    return run.setting.capture_folder / "recovery";
}

Printed printed_in(const std::filesystem::path& folder) {
    return {sys::read_file(captured(folder, Stream::out)).value_or(""),
            sys::read_file(captured(folder, Stream::err)).value_or("")};
}

void launch(RunState& run, const Scenario& scenario, const RunSetting& setting) {
    if (run.phase == Phase::run) {
        for (const auto& port : run.setting.ports) {
            if (!is_listening(port.second)) run.free_ports.push_back(port.second);
        }
        if (!scenario.ready.port.empty()) run.free_ports.push_back(scenario.ready.port);
    }
    run.deadline.reset();
    run.program.emplace(scenario, setting);
}

void append_new(std::vector<std::string>& list, const std::vector<std::string>& more) {
    for (const std::string& text : more) {
        if (!sys::contains(list, text)) list.push_back(text);
    }
}

void add_launch(RunState& run, Observation traced) {
    Observation& seen = run.seen;
    if (run.phase == Phase::run) {
        traced.workload = std::move(seen.workload);
        traced.check = seen.check;
        traced.invariant = seen.invariant;
        append_new(traced.notes, seen.notes);
        seen = std::move(traced);
        return;
    }
    seen.launches.push_back(std::move(traced.program()));
    seen.recovery_printed = printed_in(recovery_folder(run));
    for (std::size_t i = 0; i < seen.faults.size(); ++i) {
        if (run.scenario.faults[i].timing.during == Phase::recover)
            seen.faults[i] = traced.faults[i];
    }
    append_new(seen.notes, traced.notes);
    append_new(seen.unimitated, traced.unimitated);
    append_new(seen.files, traced.files);
    seen.calls.insert(seen.calls.end(), traced.calls.begin(), traced.calls.end());
}

// The program's processes are all gone, so whatever listens on one of its ports is another's.
void explain_unready(RunState& run) {
    const Launch& last = run.seen.launches.back();
    const bool is_recovery = run.phase == Phase::recover;
    if (last.ready || (is_recovery && !run.scenario.is_server())) return;
    const auto taken = std::ranges::find_if(run.free_ports, is_listening);
    const bool is_taken = taken != run.free_ports.end();
    const bool has_fired = std::ranges::any_of(run.seen.faults, &FaultRecord::fired);
    if (!is_taken && (has_fired || is_recovery)) return;
    const std::string why = is_taken ? port_is_taken(*taken) : run.unmet_ready;
    if (!run.scenario.is_server())
        return run.seen.notes.push_back("the program never got ready: " + why);
    const std::string what =
        last.exit ? fmt::format("ended ({}) before it was ready", last.exit->describe())
                  : fmt::format("was not ready after {}", duration_text(last.duration));
    const Printed printed =
        is_recovery ? run.seen.recovery_printed : printed_in(run.setting.capture_folder);
    throw std::runtime_error(
        with_output(fmt::format("the {} {}: {}", is_recovery ? "recovery" : "server", what, why),
                    printed.out + printed.err));
}

}  // namespace

void start_program(RunState& run) {
    const Expectation& expect = run.scenario.expect;
    need_capture("stdout", run.scenario.stdout_file, expect.stdout_patterns);
    need_capture("stderr", run.scenario.stderr_file, expect.stderr_patterns);
    if (run.setting.probe.outputs) run.outputs.emplace(run.shell.directory);
    // Of a run without its faults, only the outcome counts.
    const bool is_searched = !run.setting.faults.dry;
    const bool feeds_checks =
        !run.scenario.is_server() && (!expect.check.empty() || !expect.invariant.empty());
    if (run.measures_stdout() || feeds_checks || (is_searched && !expect.stdout_patterns.empty())) {
        run.whole_stdout.emplace(run.setting.capture_folder, Stream::out);
    }
    if (is_searched && !expect.stderr_patterns.empty())
        run.whole_stderr.emplace(run.setting.capture_folder, Stream::err);
    RunSetting setting = run.setting;
    setting.faults.awaits_ready = run.scenario.ready.is_given();
    launch(run, run.scenario, setting);
}

void start_recovery(RunState& run) {
    run.phase = Phase::recover;
    Scenario scenario = run.scenario;
    const Recovery recovery = scenario.recover.value_or(RunAgain{});
    if (const auto* command = std::get_if<CommandLine>(&recovery)) {
        scenario.run = *command;
        scenario.stdin_file = scenario.stdout_file = scenario.stderr_file = "";
    }
    if (!scenario.is_server()) scenario.ready = {};
    RunSetting setting = run.setting;
    setting.faults.phase = Phase::recover;
    setting.probe = {};
    setting.clock_lead = run.seen.program().clock.skipped;
    setting.capture_folder = recovery_folder(run);
    std::filesystem::create_directories(setting.capture_folder);
    try {
        command_of(scenario, run.shell.directory);
    } catch (const std::runtime_error& failure) {
        throw std::runtime_error(fmt::format("the recovery cannot start: {}", failure.what()));
    }
    launch(run, scenario, setting);
}

void await_end(RunState& run) {
    if (!run.program) return;
    Observation seen = run.program->wait([&] { run.watch(); });
    run.program.reset();
    add_launch(run, std::move(seen));
    if (run.scenario.is_server() || run.scenario.ready.is_given()) explain_unready(run);
}

}  // namespace faultrun::run
