#include "run/steps/one_run.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <vector>

#include "model/ports.hpp"
#include "run/helpers/port_lease.hpp"
#include "run/power/power_steps.hpp"
#include "run/steps/command.hpp"
#include "run/steps/steps.hpp"
#include "sys/files.hpp"
#include "sys/glob.hpp"
#include "sys/interrupts.hpp"

namespace faultrun::run {

namespace {

namespace fs = std::filesystem;

// Root's `setup` may have made files for a service that runs as a user. Users who differ share the
// top folder as they do /tmp.
void share_directory(RunState& run) {
    if (!run.scenario.workdir.empty()) return;
    bool is_owned = run.shell.user.has_value();
    for (const Service& service : run.scenario.services) {
        const auto user = sys::find_user(service.user);
        if (user && !std::exchange(is_owned, true)) {
            sys::give_tree(run.shell.directory, *user);
        } else if (user && service.user != run.scenario.user) {
            fs::permissions(run.shell.directory, fs::perms::all | fs::perms::sticky_bit);
        }
    }
}

// The recovery and the checks, which a power cut repeats for each state of the disk.
std::vector<Step> aftermath_of(const Scenario& scenario) {
    std::vector<Step> steps;
    if (scenario.is_server()) {
        if (scenario.recover) steps = {start_recovery, await_ready};
        steps.insert(steps.end(), {check_server, stop_server});
    } else {
        if (scenario.recover) steps = {start_recovery, await_end, restore_services};
        if (find_power_loss(scenario) == nullptr) steps.push_back(examine_output);
        steps.push_back(run_checks);
    }
    return steps;
}

std::vector<Step> steps_of(const Scenario& scenario, const RunSetting& setting) {
    std::vector<Step> steps{set_up, check_disk_paths, share_directory, start_services,
                            start_program};
    const auto add = [&](const std::vector<Step>& more) {
        steps.insert(steps.end(), more.begin(), more.end());
    };
    const bool has_cut = find_power_loss(scenario) != nullptr;
    const bool cuts_power = has_cut && records_disk(scenario, setting);
    if (scenario.is_server()) {
        add({await_ready, run_workload});
        if (scenario.recover || cuts_power) add({stop_server, restore_services});
    } else {
        if (scenario.ready.is_given()) add({await_ready});
        add({await_end, restore_services});
        if (has_cut) add({examine_output});
    }
    if (cuts_power) {
        add({[](RunState& run) { try_states(run, aftermath_of(run.scenario)); }});
    } else {
        add({drop_unwritten_data});
        add(aftermath_of(scenario));
    }
    if (scenario.is_server()) add({examine_output});
    return steps;
}

// A trial whose program has ended without meeting a fault has nothing to recover or to check. A
// power cut comes only afterwards.
bool is_pointless(const RunState& run) {
    return run.setting.probe.needs_fault && !run.seen.faults.empty() &&
           find_power_loss(run.scenario) == nullptr &&
           std::ranges::none_of(run.seen.faults, &FaultRecord::took_effect);
}

void copy_files(const Scenario& scenario, const fs::path& directory) {
    const fs::path top = fs::canonical(directory);
    for (const auto& file : scenario.files) {
        const fs::path to = top / file.destination;
        if (sys::is_beneath(fs::weakly_canonical(to.parent_path()) / to.filename(), top)) {
            sys::copy_tree(file.source, to, [&](const fs::path& copy) {
                const auto relative =
                    std::string_view(copy.native()).substr(top.native().size() + 1);
                return sys::covered_beneath(scenario.excluded, file.destination, relative);
            });
        } else if (std::error_code error; !fs::equivalent(file.source, to, error)) {
            // An earlier entry brought a link along. Usually that leads to this very file.
            throw std::runtime_error("cannot copy " + file.source + ": a link on the way to " +
                                     file.destination + " leads out of the run directory");
        }
    }
    for (const auto& link : scenario.links) {
        const fs::path to = top / link.destination;
        if (!sys::is_beneath(fs::weakly_canonical(to.parent_path()) / to.filename(), top))
            throw std::runtime_error("cannot make the link " + link.destination +
                                     " inside another");
        fs::create_directories(to.parent_path());
        fs::create_symlink(link.source, to);
    }
}

// Copies only what the last trial in the directory has changed.
void restore_directory(const Scenario& scenario, const fs::path& built, const RunSetting& setting) {
    const fs::path stamp = setting.restore_folder / "stamp";
    const fs::path original = built.empty() ? setting.restore_folder / "files" : built;
    struct stat last {};
    if (::stat(stamp.c_str(), &last) < 0) {
        sys::remove_tree(setting.restore_folder);
        fs::create_directories(built.empty() ? original : setting.restore_folder);
        if (built.empty()) copy_files(scenario, original);
    }
    fs::create_directories(setting.reused_directory);
    sys::restore_tree(original, setting.reused_directory, last.st_mtim);
    fs::permissions(setting.reused_directory,
                    fs::perms::owner_all | fs::perms::group_exec | fs::perms::others_exec);
    sys::replace_file(stamp, "");
}

}  // namespace

void build(const Scenario& scenario, const fs::path& directory) {
    fs::create_directories(directory);
    copy_files(scenario, directory);
    Scenario as_caller = scenario;
    as_caller.user.clear();
    const ShellStep step(scenario.build, {directory, shell_environment(as_caller, directory)});
    if (!step.succeeded()) throw std::runtime_error(step.failure("build"));
}

Observation run_once(const Scenario& given, const fs::path& built, const RunSetting& setting) {
    const PortLease lease(given.ports);
    const Scenario scenario = with_ports(given, lease.ports());
    const std::optional<sys::User> user = sys::find_user(scenario.user);
    std::optional<sys::TempFolder> fresh;
    const bool is_reused = !setting.reused_directory.empty();
    if (is_reused) {
        restore_directory(scenario, built, setting);
    } else if (scenario.workdir.empty()) {
        fresh.emplace();
        // A server that drops its privileges must still reach its files.
        fs::permissions(fresh->path(), fs::perms::group_exec | fs::perms::others_exec,
                        fs::perm_options::add);
        if (setting.keeps_directory) fresh->keep();
        built.empty() ? copy_files(scenario, fresh->path()) : sys::copy_tree(built, fresh->path());
        if (user) sys::give_tree(fresh->path(), *user);
    }
    const fs::path directory = fresh       ? fresh->path()
                               : is_reused ? setting.reused_directory
                                           : fs::canonical(scenario.workdir);
    RunState run{
        scenario, setting, {.directory = directory, .user = user}, DiskSpaceMonitor(directory)};
    run.setting.faults.directory = directory;
    run.setting.faults.is_server = scenario.is_server();
    run.setting.ports = lease.ports();
    if (!scenario.setup.empty() || has_later_steps(scenario))
        run.shell.environment = shell_environment(scenario, directory);
    try {
        for (const Step step : steps_of(scenario, setting)) {
            step(run);
            run.watch();
            if (!run.seen.error.empty() || is_pointless(run)) break;
        }
        // A `workdir` may have been put on a small disk on purpose.
        if (scenario.workdir.empty() && run.seen.error.empty()) run.disk.check(run.seen);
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
