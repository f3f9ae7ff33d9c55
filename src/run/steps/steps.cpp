#include "run/steps/steps.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "run/batch/observation_codec.hpp"

namespace faultrun::run {

namespace {

// A check that a server holds up fails once the tracer has ended that server.
constexpr Duration time_to_lose_server = std::chrono::seconds(30);

std::optional<CheckResult> run_check(const std::string& name, const std::string& command,
                                     const ShellSetting& shell) {
    if (command.empty()) return std::nullopt;
    const ShellStep step(command, shell);
    if (step.timed_out()) throw std::runtime_error(step.failure(name));
    return CheckResult{step.succeeded(), step.last_line()};
}

void end_services(RunState& run) {
    std::vector<HelperRecord>& records = run.seen.services;
    for (; !run.services.empty(); run.services.pop_back())
        records.insert(records.begin(), run.services.back().stop(run.seen.error));
}

// How much the launches had skipped by a real time, which counts from the clock's epoch.
Duration skipped_by(const Observation& seen, Duration time) {
    Duration skipped{};
    for (const Launch& launch : seen.launches) {
        if (time <= launch.start) break;
        const auto& marks = launch.clock.marks;
        const auto next =
            std::ranges::lower_bound(marks, time - launch.start, {}, &Skipping::Mark::real_time);
        skipped += next != marks.end() ? next->skipped : launch.clock.skipped;
    }
    return skipped;
}

// The processes of a run share only the real clock, so they record times from its epoch.
void count_from_start(Observation& seen) {
    Duration start = seen.program().start;
    if (start == Duration{} && !seen.services.empty()) start = Clock::now().time_since_epoch();
    const auto shift = [&](HelperRecord& helper) {
        for (HelperEvent& event : helper.events) event.time += skipped_by(seen, event.time) - start;
    };
    std::ranges::for_each(seen.services, shift);
    if (seen.workload) shift(*seen.workload);
    for (Launch& launch : seen.launches) {
        launch.start = std::max(launch.start - start, Duration{});
        start -= launch.clock.skipped;
    }
}

}  // namespace

void RunState::watch() {
    disk.sample();
    for (RunningService& service : services) service.check_alive();
}

void set_up(RunState& run) {
    if (run.scenario.setup.empty()) return;
    const ShellStep& setup = run.setup.emplace(run.scenario.setup, run.shell);
    if (!setup.succeeded()) throw std::runtime_error(setup.failure("setup"));
    run.setting.has_helpers = setup.left_processes();
}

void examine_output(RunState& run) {
    if (run.outputs) {
        std::vector<Output> outputs = run.outputs->changed();
        if (run.measures_stdout()) outputs.push_back(measure(run.whole_stdout->path(), ""));
        save_outputs(run.setting.capture_folder, outputs);
    }
    if (run.setting.faults.dry) return;
    const Expectation& expect = run.scenario.expect;
    if (run.whole_stdout)
        run.seen.missing_in_stdout = run.whole_stdout->lacks(expect.stdout_patterns);
    if (run.whole_stderr)
        run.seen.missing_in_stderr = run.whole_stderr->lacks(expect.stderr_patterns);
}

void run_checks(RunState& run) {
    ShellSetting shell = run.shell;
    if (run.whole_stdout) shell.input = run.whole_stdout->path();
    if (run.scenario.is_server())
        shell.input = run.seen.workload ? run.workload_stdout() : "/dev/null";
    if (!run.checks_input.empty()) shell.input = run.checks_input;
    if (run.program) shell.limit = run.scenario.timeout + time_to_lose_server;
    // The invariant goes first, so that it sees what the program left and not what the check did.
    run.seen.invariant = run_check("the invariant", run.scenario.expect.invariant, shell);
    if (run.seen.is_cut_short() && !run.scenario.recover) return;
    run.seen.check = run_check("the check", run.scenario.expect.check, shell);
}

void tear_down(RunState& run) try {
    run.program.reset();
    end_services(run);
    count_from_start(run.seen);
    if (run.scenario.teardown.empty()) return;
    run.shell.limit_when_interrupted = teardown_when_interrupted;
    const ShellStep teardown(run.scenario.teardown, run.shell);
    if (!teardown.succeeded()) run.seen.notes.push_back(teardown.failure("teardown"));
} catch (const std::exception& failure) {
    run.seen.notes.push_back(fmt::format("teardown could not be run: {}", failure.what()));
}

}  // namespace faultrun::run
