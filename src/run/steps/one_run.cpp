#include "run/steps/one_run.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "run/batch/observation_codec.hpp"
#include "run/observers/disk_space_monitor.hpp"
#include "run/observers/outputs.hpp"
#include "run/steps/capture.hpp"
#include "run/steps/command.hpp"
#include "run/steps/shell_step.hpp"
#include "run/steps/subreaper.hpp"
#include "sys/files.hpp"
#include "sys/interrupts.hpp"

namespace faultrun::run {

namespace {

namespace fs = std::filesystem;

constexpr Duration teardown_when_interrupted = std::chrono::seconds(10);

void copy_files(const Scenario& scenario, const fs::path& directory) {
    const fs::path top = fs::canonical(directory);
    for (const auto& file : scenario.files) {
        const fs::path to = top / file.destination;
        if (sys::is_beneath(fs::weakly_canonical(to.parent_path()) / to.filename(), top)) {
            sys::copy_tree(file.source, to);
        } else if (std::error_code error; !fs::equivalent(file.source, to, error)) {
            // An earlier entry brought a link along. Usually that leads to this very file.
            throw std::runtime_error("cannot copy " + file.source + ": a link on the way to " +
                                     file.destination + " leads out of the run directory");
        }
    }
}

bool has_later_steps(const Scenario& scenario) {
    return !scenario.teardown.empty() || !scenario.expect.check.empty() ||
           !scenario.expect.invariant.empty();
}

bool has_shell_steps(const Scenario& scenario) {
    return !scenario.setup.empty() || has_later_steps(scenario);
}

std::optional<model::CheckResult> run_check(const std::string& name, const std::string& command,
                                            const ShellSetting& shell) {
    if (command.empty()) return std::nullopt;
    const ShellStep step(command, shell);
    if (step.timed_out()) throw std::runtime_error(step.failure(name));
    return model::CheckResult{step.succeeded(), step.last_line()};
}

// Stands in for init, which may reap the program's orphans late or never. A check that looks for a
// process would then find a zombie. Returns the encoded observation when all are reaped.
std::string trace_and_reap(const Scenario& scenario, RunSetting setting) {
    const Subreaper subreaper;
    setting.reaper = ::getpid();
    Forked tracer([&] { return encode(trace_program(scenario, setting, [] {})); });
    // A process group counts as orphaned only if the adopting process is in another session.
    ::setsid();
    return tracer.wait([&] { Subreaper::reap_others(tracer.pid()); });
}

// The tracer waits for any child, so it must have none but the program. A process of its own also
// leaves this one to clean up if the program kills its parent, but is an eighth of a short run.
model::Observation trace(const Scenario& scenario, const RunSetting& setting,
                         const std::function<void()>& meanwhile) {
    if (has_later_steps(scenario)) {
        Forked reaper([&] { return trace_and_reap(scenario, setting); });
        return decode(reaper.wait(meanwhile));
    }
    if (setting.one_of_many && scenario.setup.empty())
        return trace_program(scenario, setting, meanwhile);
    Forked tracer([&] { return encode(trace_program(scenario, setting, [] {})); });
    return decode(tracer.wait(meanwhile));
}

void need_capture(const std::string& stream, const std::string& file,
                  const std::vector<std::string>& patterns) {
    if (patterns.empty() || !fs::path(file).is_absolute()) return;
    throw std::runtime_error(
        fmt::format("expect.{0} cannot be checked, since {0} goes to {1}: send it to a file in the "
                    "run directory, or leave it to be captured",
                    stream, file));
}

model::Observation observe(const Scenario& scenario, const RunSetting& setting, ShellSetting shell,
                           DiskSpaceMonitor& room) {
    std::optional<OutputMeter> meter;
    if (setting.probe.outputs) meter.emplace(setting.faults.directory);
    const model::Expectation& expect = scenario.expect;
    need_capture("stdout", scenario.stdout_file, expect.stdout_patterns);
    need_capture("stderr", scenario.stderr_file, expect.stderr_patterns);
    // Of a run without its faults, only the outcome counts.
    const bool searched = !setting.faults.dry;
    const bool measured = meter && scenario.stdout_file.empty();
    std::optional<WholeOutput> out;
    std::optional<WholeOutput> err;
    if (measured || !expect.check.empty() || !expect.invariant.empty() ||
        (searched && !expect.stdout_patterns.empty())) {
        out.emplace(setting.capture_folder, Stream::out);
    }
    if (searched && !expect.stderr_patterns.empty())
        err.emplace(setting.capture_folder, Stream::err);

    model::Observation seen = trace(scenario, setting, [&] { room.sample(); });
    room.sample();
    if (!seen.error.empty()) return seen;

    if (meter) {
        std::vector<Output> outputs = meter->changed();
        if (measured) outputs.push_back(measure(out->path(), ""));
        save_outputs(setting.capture_folder, outputs);
    }
    if (out && searched) seen.missing_in_stdout = out->lacks(expect.stdout_patterns);
    if (err) seen.missing_in_stderr = err->lacks(expect.stderr_patterns);
    if (out) shell.input = out->path();
    // The invariant goes first, so that it sees what the program left and not what the check did.
    seen.invariant = run_check("the invariant", expect.invariant, shell);
    seen.check = run_check("the check", expect.check, shell);
    return seen;
}

void tear_down(const Scenario& scenario, ShellSetting shell, std::vector<std::string>& notes) try {
    shell.limit_when_interrupted = teardown_when_interrupted;
    const ShellStep teardown(scenario.teardown, shell);
    if (!teardown.succeeded()) notes.push_back(teardown.failure("teardown"));
} catch (const std::exception& failure) {
    notes.push_back(fmt::format("teardown could not be run: {}", failure.what()));
}

}  // namespace

void build(const Scenario& scenario, const fs::path& directory) {
    fs::create_directories(directory);
    copy_files(scenario, directory);
    const ShellStep step(scenario.build, {directory, shell_environment(scenario, directory)});
    if (!step.succeeded()) throw std::runtime_error(step.failure("build"));
}

model::Observation run_once(const Scenario& scenario, const fs::path& built, RunSetting setting,
                            bool keep) {
    std::optional<sys::TempFolder> fresh;
    if (scenario.workdir.empty()) {
        fresh.emplace();
        // A server that drops its privileges must still reach its files.
        fs::permissions(fresh->path(), fs::perms::group_exec | fs::perms::others_exec,
                        fs::perm_options::add);
        if (keep) fresh->keep();
        built.empty() ? copy_files(scenario, fresh->path()) : sys::copy_tree(built, fresh->path());
    }
    const fs::path directory = fresh ? fresh->path() : fs::canonical(scenario.workdir);
    setting.faults.directory = directory;
    ShellSetting shell{directory};
    if (has_shell_steps(scenario)) shell.environment = shell_environment(scenario, directory);

    model::Observation seen;
    std::optional<ShellStep> setup;
    DiskSpaceMonitor room(directory);
    try {
        if (!scenario.setup.empty()) {
            setup.emplace(scenario.setup, shell);
            if (!setup->succeeded()) throw std::runtime_error(setup->failure("setup"));
            setting.outsiders = setup->left_processes();
        }
        room.sample();
        seen = observe(scenario, setting, shell, room);
        room.sample();
        // A `workdir` may have been put on a small disk on purpose.
        if (fresh && seen.error.empty()) seen.error = room.shortage(seen);
    } catch (const sys::Interrupted& interruption) {
        seen.error = interruption.what();
        shell.limit = teardown_when_interrupted;
    } catch (const std::exception& failure) {
        seen.error = failure.what();
    }
    if (!scenario.teardown.empty()) tear_down(scenario, std::move(shell), seen.notes);
    seen.directory = directory;
    seen.kept = fresh && keep;
    return seen;
}

}  // namespace faultrun::run
