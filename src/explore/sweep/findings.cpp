#include "explore/sweep/findings.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <utility>

#include "faults/engine/stable_path.hpp"
#include "sys/files.hpp"

namespace faultrun::explore {

namespace {

using namespace std::chrono_literals;

// Ranks, beside those of the trials. A crash that names its cause is the least urgent failure, and
// a simpler scenario for a known bug is less urgent than any trial.
constexpr double after_breadth = 50;
constexpr double after_all = 1000;
// A program that waits before it tries again or gives up is not hung.
constexpr Duration least_patience = 10s;
constexpr Duration patience_with_sleepers = 35s;
constexpr Duration least_grace = 3s;
constexpr Duration quick_run = 1s;
constexpr std::uintmax_t largest_source = 4 << 20;

// The run directory is gone, but what was in it came from somewhere.
std::filesystem::path original_of(const FinishedRun& run, const std::string& file) {
    const std::filesystem::path relative =
        std::filesystem::path(faults::relative_to(run.seen.directory, file)).lexically_normal();
    for (const auto* list : {&run.scenario.files, &run.scenario.links}) {
        for (const CarriedFile& it : *list) {
            if (relative == it.destination) return it.source;
            if (sys::is_beneath(relative, it.destination))
                return it.source / relative.lexically_relative(it.destination);
        }
    }
    return (run.scenario.workdir.empty() ? run.scenario.directory : run.scenario.workdir) /
           relative;
}

// Each costs real time on the way to the horizon. A server's clock seldom gets there.
bool has_many_wake_ups(const FinishedRun& run) {
    const auto is_timed = [](const BlockedThread& it) { return it.wait.has_timeout; };
    return run.scenario.skips_time()
               ? run.seen.program().duration > least_patience / 2
               : !run.scenario.is_server() &&
                     std::ranges::any_of(run.seen.launches.back().blocked, is_timed);
}

Duration time_of_all(const FinishedRun& run) {
    const Launch& last = run.seen.launches.back();
    return last.start + last.elapsed();
}

}  // namespace

Findings::Findings(TrialQueue& queue, const Baseline& baseline, const std::vector<Outcome>& allowed,
                   Callbacks callbacks)
    : queue_(queue),
      baseline_(baseline),
      callbacks_(std::move(callbacks)),
      classifier_(baseline.classifier(allowed)) {}

const std::vector<std::string>& Findings::source_of(const FinishedRun& run,
                                                    const std::string& file) {
    const std::filesystem::path original = original_of(run, file);
    const auto [entry, is_new] = sources_.try_emplace(original);
    std::error_code error;
    // Only a regular file has a size.
    if (is_new && std::filesystem::file_size(original, error) <= largest_source) {
        std::ifstream text(original);
        for (std::string line; std::getline(text, line);) entry->second.push_back(line);
    }
    return entry->second;
}

// A kill shows that no handling of errors or signals can help, and so it says the most.
Findings::Complexity Findings::complexity_of(const Suspect& it) {
    const std::vector<Fault>& faults = it.trial->faults;
    return {faults.size(), it.trial->candidate.signal() != SIGKILL, it.trial->ids.size() > 1,
            faults.back().timing.nth.value_or(1)};
}

void Findings::add(Trial& trial, const RunPtr& run, const judge::Failure& failure) {
    const auto [ids, code] = judge::bug_ids(
        *run,
        failure.outcome, [&](const std::string& file) -> auto& { return source_of(*run, file); });
    trial.ids = ids;
    if (!code.empty()) {
        const std::string& same = ids_by_code_.emplace(code, ids.front()).first->second;
        if (same != ids.front())
            bugs_[same].aliases.push_back(std::exchange(trial.ids.front(), same));
    }
    failed_.insert(&trial);
    const auto known = std::ranges::find_if(trial.ids, [this](const std::string& id) {
        return bugs_.contains(id) && bugs_[id].simplest;
    });
    const std::string& id = known != trial.ids.end() ? *known : trial.ids.front();
    if (trial.ids.size() == 1) bugs_[id].is_certain = true;
    suspect({&trial, run, failure, id});
}

// The first failure of a bug is always confirmed. Another is worth a run only if it is simpler.
void Findings::suspect(const Suspect& first) {
    Bug& bug = bugs_[first.id];
    const Complexity complexity = complexity_of(first);
    if (bug.simplest && !bug.finding.run) return bug.waiting.push_back(first);
    if (bug.simplest && complexity >= *bug.simplest) return;
    const bool says_more = bug.simplest && std::get<1>(complexity) < std::get<1>(*bug.simplest);
    bug.simplest = complexity;
    const double first_rank = first.run->names_its_cause() ? after_breadth : at_once;
    // A failure that came of a long wait needs that wait again.
    const Scenario& tried = first.run->scenario;
    const bool skips = tried.skips_time() || may_be_long_wait(first.failure, *first.run);
    confirm(first, !bug.finding.run || says_more ? first_rank : after_all,
            skips ? std::optional(tried.horizon) : std::nullopt);
}

void Findings::confirm(const Suspect& first, double rank, std::optional<Duration> horizon) {
    Trial& trial = *first.trial;
    Duration patience = least_patience;
    if (first.run->may_be_backing_off() || (horizon && has_many_wake_ups(*first.run)))
        patience = std::max(patience, std::min(baseline_.scenario.timeout, patience_with_sleepers));
    Scenario scenario =
        baseline_.with(trial.faults, std::max(trial.timeout + baseline_.allowance(), patience));
    if (horizon) {
        scenario.clock = ClockMode::skip;
        scenario.horizon = *horizon;
    }
    if (!first.failure.check.empty()) scenario.expect.check = first.failure.check;
    // Descendants that are only slow to finish are no orphans.
    if (first.failure.outcome == Outcome::orphans && scenario.expect.grace == Expectation{}.grace)
        scenario.expect.grace = std::max(least_grace, baseline_.allowance() / 2);

    const auto make = [&trial, scenario, test = first.run->test()](Probe&) {
        return for_saving(scenario, story::finding_caption(trial.result.after, trial.result.fault,
                                                           trial.map->sites()[trial.site], test));
    };
    const auto done = [this, &trial, first, rank, horizon](const RunPtr& run) {
        const judge::Rerun rerun = judge_rerun(first.failure, *first.run, *run);
        if (rerun == judge::Rerun::repeated) return validate(first, run);
        // On the way to the fault, the program may depend on something that sees real time.
        if (horizon && !run->all_fired() && !first.run->scenario.skips_time())
            return confirm(first, rank, std::nullopt);
        if (const auto nearer = horizon_before_tcp_timeout(*run); nearer && first.run->is_stuck())
            return confirm(first, rank, nearer);
        // It was still getting on at the horizon, and would be again.
        if (run->is(Outcome::timeout) && run->seen.launches.back().clock.reached_horizon)
            return drop(first);
        if (rerun == judge::Rerun::was_slow) {
            if (first.run->is_stuck()) trial.result.ended_after = time_of_all(*run);
            if (!run->is_stuck()) slowest_ = std::max(slowest_, run->seen.program().duration);
            trial.result.may_be_slow = false;
            return reconsider(first, run);
        }
        trial.result.was_rerun = true;
        if (!trial.may_retry()) return drop(first);
        ++trial.attempts;
        confirm(first, std::max(rank, trial.candidate.rank + postponed), horizon);
    };
    Probe probe{.outputs = true, .quiet_limit = std::max(trial.quiet_limit * 2, patience)};
    // The states come in the same order, so this leaves time to get to the one that failed.
    if (const auto& cut = first.run->seen.power_cut) probe.time_for_states = cut->duration * 2;
    queue_.add(rank, {.make = make,
                      .probe = probe,
                      .done = done,
                      .outlasts_budget = !bugs_[first.id].finding.run});
}

// Output may depend on the time of day, or have agreed by chance. So a check that we made must hold
// without faults now too, and be the same with that run taken into account.
void Findings::validate(const Suspect& first, const RunPtr& second) {
    const std::string& check = first.failure.check;
    if (check.empty() || (baseline_.longest() > quick_run && valid_checks_.contains(check)))
        return keep(first, second);
    const auto make = [second](Probe&) {
        Scenario scenario = second->scenario;
        scenario.faults.clear();
        return scenario;
    };
    const auto done = [this, first, second](const RunPtr& healthy) {
        if (!healthy->is(Outcome::survived) && !healthy->is(Outcome::silent_loss)) {
            first.trial->result.was_rerun = true;
            return drop(first);
        }
        classifier_.learn(healthy->outputs);
        const auto now = classifier_.failure_of(*first.run);
        if (!healthy->is(Outcome::survived) || !now || now->check != first.failure.check)
            return reconsider(first, first.run);
        valid_checks_.insert(now->check);
        keep(first, second);
    };
    queue_.add(at_once,
               {.make = make, .probe = {.outputs = true}, .done = done, .outlasts_budget = true});
}

// What became of this failure settles nothing for the others that looked like it.
void Findings::drop(const Suspect& first) {
    Bug& bug = bugs_[first.id];
    bug.simplest = bug.finding.run ? std::optional(bug.complexity) : std::nullopt;
    for (const Suspect& other : std::exchange(bug.waiting, {})) suspect(other);
}

void Findings::reconsider(const Suspect& first, const RunPtr& run) {
    Trial& trial = *first.trial;
    drop(first);
    if (!trial.may_retry()) return;
    ++trial.attempts;
    trial.ids.clear();
    callbacks_.reconsider(trial, run);
}

void Findings::keep(const Suspect& first, const RunPtr& run) {
    Bug& bug = bugs_[first.id];
    const bool is_new = !bug.finding.run;
    if (is_new || complexity_of(first) < bug.complexity) {
        bug.finding = {first.id, first.trial->ids, run};
        std::erase(bug.finding.other_ids, first.id);
        bug.complexity = complexity_of(first);
    }
    if (is_new) callbacks_.found(*run);
    std::vector<Suspect> waiting = std::exchange(bug.waiting, {});
    if (!waiting.empty()) suspect(*std::ranges::min_element(waiting, {}, complexity_of));
}

std::vector<Finding> Findings::finish() {
    const auto is_found = [this](const std::string& id) {
        const auto bug = bugs_.find(id);
        return bug != bugs_.end() && bug->second.finding.run;
    };
    std::vector<Finding> findings;
    for (auto& [id, bug] : bugs_) {
        // A fault that went on to hit the place of another bug has shown no bug of its own.
        if (!bug.is_certain && std::ranges::any_of(bug.finding.other_ids, is_found))
            bug.finding.run = nullptr;
        if (bug.is_certain) bug.finding.other_ids.clear();
        std::ranges::copy(bug.aliases, std::back_inserter(bug.finding.other_ids));
        if (bug.finding.run) findings.push_back(bug.finding);
    }
    for (Trial* trial : failed_) {
        const auto found = std::ranges::find_if(trial->ids, is_found);
        if (found != trial->ids.end()) {
            trial->result.bug = *found;
        } else if (!trial->ids.empty()) {
            trial->result.leave_unconfirmed();
        }
    }
    std::ranges::stable_sort(findings, {}, [](const Finding& it) {
        return std::pair(it.run->severity(), it.run->scenario.name);
    });
    return findings;
}

}  // namespace faultrun::explore
