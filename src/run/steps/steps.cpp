#include "run/steps/steps.hpp"

#include <fmt/core.h>

#include "run/batch/observation_codec.hpp"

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

bool measures_stdout(const RunState& run) {
    return run.setting.probe.outputs && run.scenario.stdout_file.empty();
}

std::optional<CheckResult> run_check(const std::string& name, const std::string& command,
                                     const ShellSetting& shell) {
    if (command.empty()) return std::nullopt;
    const ShellStep step(command, shell);
    if (step.timed_out()) throw std::runtime_error(step.failure(name));
    return CheckResult{step.succeeded(), step.last_line()};
}

}  // namespace

void set_up(RunState& run) {
    if (run.scenario.setup.empty()) return;
    const ShellStep& setup = run.setup.emplace(run.scenario.setup, run.shell);
    if (!setup.succeeded()) throw std::runtime_error(setup.failure("setup"));
    run.setting.has_helpers = setup.left_processes();
}

void start_program(RunState& run) {
    const Expectation& expect = run.scenario.expect;
    need_capture("stdout", run.scenario.stdout_file, expect.stdout_patterns);
    need_capture("stderr", run.scenario.stderr_file, expect.stderr_patterns);
    if (run.setting.probe.outputs) run.outputs.emplace(run.shell.directory);
    // Of a run without its faults, only the outcome counts.
    const bool is_searched = !run.setting.faults.dry;
    if (measures_stdout(run) || !expect.check.empty() || !expect.invariant.empty() ||
        (is_searched && !expect.stdout_patterns.empty())) {
        run.whole_stdout.emplace(run.setting.capture_folder, Stream::out);
    }
    if (is_searched && !expect.stderr_patterns.empty())
        run.whole_stderr.emplace(run.setting.capture_folder, Stream::err);
    run.program.emplace(run.scenario, run.setting);
}

void await_program(RunState& run) {
    run.seen = run.program->wait([&] { run.disk.sample(); });
}

void examine_output(RunState& run) {
    if (run.outputs) {
        std::vector<Output> outputs = run.outputs->changed();
        if (measures_stdout(run)) outputs.push_back(measure(run.whole_stdout->path(), ""));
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
    // The invariant goes first, so that it sees what the program left and not what the check did.
    run.seen.invariant = run_check("the invariant", run.scenario.expect.invariant, shell);
    run.seen.check = run_check("the check", run.scenario.expect.check, shell);
}

void tear_down(RunState& run) try {
    run.program.reset();
    if (run.scenario.teardown.empty()) return;
    run.shell.limit_when_interrupted = teardown_when_interrupted;
    const ShellStep teardown(run.scenario.teardown, run.shell);
    if (!teardown.succeeded()) run.seen.notes.push_back(teardown.failure("teardown"));
} catch (const std::exception& failure) {
    run.seen.notes.push_back(fmt::format("teardown could not be run: {}", failure.what()));
}

}  // namespace faultrun::run
