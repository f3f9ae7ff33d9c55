#include "explore/init/init.hpp"

#include <algorithm>
#include <set>

#include "explore/sweep/plan.hpp"
#include "run/batch/observation_codec.hpp"
#include "run/steps/command.hpp"
#include "scenario/write.hpp"
#include "sys/glob.hpp"
#include "sys/lookup.hpp"
#include "sys/text.hpp"

namespace faultrun::explore {

namespace {

constexpr std::size_t faults_drafted = 3;
constexpr Duration least_drafted_timeout = std::chrono::seconds(10);
constexpr Duration time_for_request = std::chrono::seconds(20);

RunPtr run_draft(TrialQueue& queue, const Draft& draft, const std::filesystem::path& folder) {
    Scenario scenario =
        scenario::load_text(draft_text(draft), folder / draft.file, run::inherited_environment())
            .at(0);
    RunPtr finished;
    queue.add(0, {.make = [&](Probe&) { return scenario; },
                  .probe = {.sites = true, .usage = true},
                  .done = [&](const RunPtr& run) { finished = run; }});
    queue.work();
    if (queue.interruption()) std::rethrow_exception(queue.interruption());
    return finished;
}

// Whether the fault will find its call again in the next run, and can harm no original.
bool is_dependable(const Fault& fault, const CallSite& site, const std::vector<FileUse>& uses,
                   const std::vector<std::string>& links) {
    const std::string& path = fault.selector.path;
    const auto varies = [&](const FileUse& use) {
        return use.is_temporary && (sys::glob_covers(sys::glob_escape(use.path), path) ||
                                    sys::glob_matches(path, use.path));
    };
    const auto holds_target = [&](const std::string& link) { return covers(link, site); };
    const bool is_on_link = std::ranges::any_of(links, holds_target) &&
                            (site.changes || std::holds_alternative<MountLost>(fault.effect));
    const bool has_own_port = site.reach == CallSite::Reach::inside && fault.selector.has_address();
    return !is_on_link && !has_own_port && (path.empty() || std::ranges::none_of(uses, varies));
}

// The plan's first of each kind, and more of a kind only if there are too few kinds.
std::vector<std::string> best_faults(const FinishedRun& run, const std::vector<FileUse>& uses,
                                     const std::vector<std::string>& links) {
    const SiteMap map(run.call_sites, {});
    const auto plan =
        plan_trials(map, sites_worth_trying(map, run.scenario, false), run.scenario, {});
    std::vector<std::string> chosen;
    std::set<std::string> kinds;
    for (const bool repeats_kinds : {false, true}) {
        for (const PlannedTrial& trial : plan) {
            if (chosen.size() == faults_drafted) break;
            if (!repeats_kinds && kinds.contains(effect_name(trial.candidate.effect))) continue;
            const Fault fault = trial.fault(map);
            const std::string text =
                sys::replaced(scenario::escape_variables(scenario::fault_text(fault)), "$${PORT}",
                              run.scenario.ports.empty() ? "$${PORT}" : "${PORT}");
            if (sys::contains(chosen, text) ||
                !is_dependable(fault, map.sites()[trial.site], uses, links))
                continue;
            chosen.push_back(text);
            kinds.insert(effect_name(fault.effect));
        }
    }
    return chosen;
}

// Returns the last run that it made. If that survived, `draft` is its scenario.
RunPtr watch_listener(TrialQueue& queue, Draft& draft, const std::filesystem::path& folder,
                      const std::string& address, bool serves, RunPtr last) {
    Draft listening = draft;
    add_listener(listening, address, run::inherited_environment());
    if (serves) listening.timeout = last->seen.program().duration * 2 + time_for_request;
    for (const std::string& workload : serves ? workloads_for(listening, address) : Argv{""}) {
        listening.workload = workload;
        last = run_draft(queue, listening, folder);
        const Launch& launch = last->seen.program();
        // Some servers have a status of their own for being stopped.
        if (last->is(Outcome::clean_failure) && launch.stopped && launch.exit &&
            launch.exit->code != 0 && listening.success.empty()) {
            listening.success = {0, launch.exit->code};
            last = run_draft(queue, listening, folder);
        }
        if (last->is(Outcome::survived)) draft = listening;
        if (last->is(Outcome::survived) || !last->seen.program().ready) break;
    }
    return last;
}

}  // namespace

Drafted watch(TrialQueue& queue, Draft draft, const std::filesystem::path& folder) {
    const ProjectEntry project = scan_project(folder);
    draft.inputs = all_of_project(project);
    std::vector<std::string> links = draft.inputs.links;
    RunPtr run = run_draft(queue, draft, folder);
    Usage usage = run::load_usage(run->folder);
    if (!usage.listeners.empty()) {
        const auto is_tcp = [](const std::string& it) { return !it.starts_with("unix:"); };
        std::stable_partition(usage.listeners.begin(), usage.listeners.end(), is_tcp);
        const bool serves = usage.serves || run->is_stuck() || run->is(Outcome::orphans);
        const RunPtr last =
            watch_listener(queue, draft, folder, usage.listeners.front(), serves, run);
        if (serves || last->is(Outcome::survived)) {
            run = last;
            const Usage later = run::load_usage(run->folder);
            usage.files.insert(usage.files.begin(), later.files.begin(), later.files.end());
        }
    }
    if (!run->is(Outcome::survived)) return {draft, run};

    // faultrun itself opens these two.
    const std::filesystem::path program = run->seen.program().executable;
    usage.files.push_back(
        {program.lexically_normal().lexically_relative(run->seen.directory), true});
    usage.files.push_back({draft.stdin_file, true});
    draft.inputs = used_of_project(project, usage.files);
    links.insert(links.end(), draft.inputs.links.begin(), draft.inputs.links.end());
    draft.faults = best_faults(*run, usage.files, links);
    draft.timeout = std::max<Duration>(
        least_drafted_timeout,
        std::chrono::ceil<std::chrono::seconds>(run->seen.program().duration * 3));
    return {draft, nullptr};
}

}  // namespace faultrun::explore
