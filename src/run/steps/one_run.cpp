#include "run/steps/one_run.hpp"

#include <array>

#include "run/steps/command.hpp"
#include "run/steps/steps.hpp"
#include "sys/files.hpp"
#include "sys/interrupts.hpp"

namespace faultrun::run {

namespace {

namespace fs = std::filesystem;

constexpr std::array<Step, 5> steps{set_up, start_program, await_program, examine_output,
                                    run_checks};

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

}  // namespace

void build(const Scenario& scenario, const fs::path& directory) {
    fs::create_directories(directory);
    copy_files(scenario, directory);
    const ShellStep step(scenario.build, {directory, shell_environment(scenario, directory)});
    if (!step.succeeded()) throw std::runtime_error(step.failure("build"));
}

Observation run_once(const Scenario& scenario, const fs::path& built, const RunSetting& setting) {
    std::optional<sys::TempFolder> fresh;
    if (scenario.workdir.empty()) {
        fresh.emplace();
        // A server that drops its privileges must still reach its files.
        fs::permissions(fresh->path(), fs::perms::group_exec | fs::perms::others_exec,
                        fs::perm_options::add);
        if (setting.keeps_directory) fresh->keep();
        built.empty() ? copy_files(scenario, fresh->path()) : sys::copy_tree(built, fresh->path());
    }
    const fs::path directory = fresh ? fresh->path() : fs::canonical(scenario.workdir);
    RunState run{scenario, setting, {directory}, DiskSpaceMonitor(directory)};
    run.setting.faults.directory = directory;
    if (!scenario.setup.empty() || has_later_steps(scenario))
        run.shell.environment = shell_environment(scenario, directory);
    try {
        for (const Step step : steps) {
            step(run);
            run.disk.sample();
            if (!run.seen.error.empty()) break;
        }
        // A `workdir` may have been put on a small disk on purpose.
        if (fresh && run.seen.error.empty()) run.disk.check(run.seen);
    } catch (const sys::Interrupted& interruption) {
        run.seen.error = interruption.what();
        run.shell.limit = teardown_when_interrupted;
    } catch (const std::exception& failure) {
        run.seen.error = failure.what();
    }
    tear_down(run);
    run.seen.directory = directory;
    run.seen.kept = fresh && setting.keeps_directory;
    return std::move(run.seen);
}

}  // namespace faultrun::run
