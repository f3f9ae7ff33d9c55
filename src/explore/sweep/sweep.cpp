#include "explore/sweep/sweep.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "explore/baseline.hpp"
#include "explore/sweep/candidate_faults.hpp"
#include "explore/sweep/failure_classifier.hpp"
#include "sys/hash.hpp"

namespace faultrun::explore {

namespace {

using namespace std::chrono_literals;

// Ranks, beside those of the trials.
constexpr double at_once = -1000;
constexpr double postponed = 12;
constexpr double second_fault = 25;
constexpr int most_attempts = 3;
// A program that waits before it tries again or gives up is not hung.
constexpr Duration least_patience = 10s;
constexpr Duration patience_with_sleepers = 35s;
constexpr Duration least_grace = 3s;
constexpr Duration quick = 1s;

// One trial on its way from the plan to a finding.
struct Lead {
    std::shared_ptr<const SiteMap> map;
    PlannedTrial trial;
    std::vector<std::string> faults;  // Those before it, and from its start its own too.
    std::string label;                // Of the faults before it.
    std::size_t cell = 0;
    Duration timeout{};
    int attempts = 0;
};
using LeadPtr = std::shared_ptr<Lead>;

// A failure that waits to see whether another with its signature is confirmed.
struct Suspect {
    LeadPtr lead;
    RunPtr run;
    Failure failure;
};

bool is_stuck(const FinishedRun& run) {
    return run.seen.program().ending == model::Ending::timeout;
}

bool has_sleeper(const FinishedRun& run) {
    return std::ranges::any_of(run.seen.program().blocked, [&](const model::BlockedThread& thread) {
        // An event loop backs off in a timed wait. A runtime's helper threads are always in one.
        const bool was_hit = std::ranges::count(run.seen.program().injections, thread.thread,
                                                &model::Injection::thread) > 0;
        return thread.wait.what == Wait::For::timer ||
               ((was_hit || thread.thread == ThreadId{}) && thread.wait.has_timeout);
    });
}

std::uint64_t last_nth(const Scenario& scenario) {
    return scenario.faults.back().timing.nth.value_or(1);
}

// Decides a trial's partition, from what is the same on every machine. That leaves out what else
// was found and in which order; targets, which may hold a checkout's path, a port or a random name;
// and addresses, where a frame has a name.
std::uint64_t partition_hash(const SiteMap& map, const PlannedTrial& trial) {
    const model::CallSite& site = map.sites()[trial.site];
    const model::Frame* frame = model::leading_frame(site.stack);
    const std::string code = frame == nullptr || (frame->runtime && !frame->python) ? ""
                             : frame->function.empty() && frame->line == 0
                                 ? std::to_string(frame->offset)
                                 : fmt::format("{}:{}", frame->function, frame->line);
    const std::string hash = sys::hash_text(
        fmt::format("{} {} {} {} {} {}", sys::family_name(site.family), site.stream, site.process,
                    code, trial.candidate.name, occurrence_name(trial.occurrence)));
    return std::stoul(hash.substr(0, 8), {}, 16);
}

int severity(const RunPtr& run) {
    return static_cast<int>(names_its_cause(*run) ? Outcome::survived : *run->judgement.outcome());
}

class Sweep {
public:
    Sweep(TrialQueue& queue, const Baseline& baseline, const Options& options,
          const std::function<void(const FinishedRun&)>& found)
        : queue_(queue),
          baseline_(baseline),
          options_(options),
          found_(found),
          classifier_(baseline, options.allowed) {}

    Exploration run() {
        const auto map = std::make_shared<const SiteMap>(baseline_.runs[0]->call_sites,
                                                         baseline_.runs[1]->call_sites);
        for (const RunPtr& run : baseline_.runs) {
            for (const model::CallSite& site : run->call_sites.sites) usual_.insert(identity(site));
        }
        const auto places = sites_worth_trying(*map, baseline_.scenario, options_.everything);
        result_.left_alone =
            sites_worth_trying(*map, baseline_.scenario, true).size() - places.size();
        result_.notes = baseline_.runs[0]->seen.notes;
        for (const model::CallSite& site : map->sites()) {
            const std::string& note = site.stack.note;
            if (!note.empty() && std::ranges::count(result_.notes, note) == 0)
                result_.notes.push_back(note);
        }
        if (map->overflowed())
            result_.notes.emplace_back("the program has more places than are kept");
        plan(map, places, nullptr);
        queue_.work();

        for (const auto& entry : findings_) result_.findings.push_back(entry.second);
        std::ranges::stable_sort(result_.findings, {}, severity);
        for (Cell& cell : result_.cells) {
            if (cell.signature.empty()) continue;
            if (const auto alias = aliases_.find(cell.signature); alias != aliases_.end())
                cell.signature = alias->second;
            if (findings_.contains(cell.signature)) continue;
            cell.suspected = cell.outcome;
            cell.outcome =
                maybe_slow_.contains(&cell - result_.cells.data()) ? "timeout" : "unconfirmed";
            cell.signature.clear();
        }
        return std::move(result_);
    }

private:
    static std::string identity(const model::CallSite& site) {
        return fmt::format("{} {} {} {}", site.code, static_cast<int>(site.family), site.stream,
                           site.mount);
    }

    void plan(const std::shared_ptr<const SiteMap>& map, const std::vector<std::size_t>& places,
              const Lead* first) {
        // Other partitions' places too, so that all number the namesakes alike.
        for (const std::size_t site : places) place_name(map->sites()[site]);
        std::set<std::size_t> planned;
        for (PlannedTrial& trial : plan_trials(*map, places, baseline_.scenario, options_.seed)) {
            if (first == nullptr && !options_.partition.holds(partition_hash(*map, trial)))
                continue;
            planned.insert(trial.site);
            Lead lead{map, std::move(trial)};
            if (first != nullptr) {
                lead.faults = first->faults;
                lead.label = first->trial.candidate.name;
                lead.trial.candidate.rank +=
                    second_fault + std::max(first->trial.candidate.rank, 0.0);
            }
            add(std::move(lead));
        }
        result_.places += planned.size();
    }

    void add(Lead planned) {
        const auto lead = std::make_shared<Lead>(std::move(planned));
        const PlannedTrial& trial = lead->trial;
        lead->cell = result_.cells.size();
        Cell& cell = result_.cells.emplace_back();
        cell.place = place_name(lead->map->sites()[trial.site]);
        cell.after = lead->label;
        cell.fault = trial.candidate.name;
        cell.occurrence = occurrence_name(trial.occurrence);
        attempt(lead, trial.candidate.rank);
    }

    // Two stacks may differ only further out than a name shows.
    std::string place_name(const model::CallSite& site) {
        const std::string name = place_text(site);
        const auto& codes = namesakes_[name];
        const auto position = std::ranges::find(codes, site.code) - codes.begin();
        if (position == std::ssize(codes)) namesakes_[name].push_back(site.code);
        return position == 0 ? name : fmt::format("{} ({})", name, position + 1);
    }

    void attempt(const LeadPtr& lead, double rank) {
        const auto make = [this, lead] {
            if (lead->attempts++ == 0) lead->faults.push_back(lead->trial.fault(*lead->map));
            lead->timeout = std::max(lead->timeout, allowance_);
            return baseline_.with(lead->faults, lead->timeout);
        };
        const bool deeper = lead->label.empty() && options_.depth > 1;
        queue_.add(rank, {make,
                          {.sites = deeper, .system_files = options_.everything, .outputs = true},
                          [this, lead](const RunPtr& run) { consider(lead, run); }});
    }

    // Threads may come by a place less often than they did without faults.
    static bool aim_sooner(Lead& lead, const FinishedRun& run) {
        if (!run.seen.error.empty() || lead.attempts >= most_attempts) return false;
        const std::uint64_t matched = run.seen.faults.back().matched;
        if (matched == 0 || matched >= last_nth(run.scenario)) return false;
        std::string& fault = lead.faults.back();
        fault = fault.substr(0, fault.rfind(" nth=")) + word("nth", std::to_string(matched));
        return true;
    }

    void consider(const LeadPtr& lead, const RunPtr& run) {
        Cell& cell = result_.cells[lead->cell];
        cell.text = fmt::format("{}", fmt::join(lead->faults, "; "));
        cell.signature.clear();
        if (!run->all_fired()) {
            if (aim_sooner(*lead, *run))
                return attempt(lead, lead->trial.candidate.rank + postponed);
            cell.outcome = run->seen.error.empty() ? "not-reached" : "error";
            const std::string note = "a run could not be made: " + run->seen.error;
            if (!run->seen.error.empty() && std::ranges::count(result_.notes, note) == 0)
                result_.notes.push_back(note);
            return;
        }
        cell.outcome = outcome_name(*run->judgement.outcome());
        if (run->is(Outcome::timeout)) {
            lead->timeout *= 3;
            if (lead->attempts < most_attempts)
                attempt(lead, lead->trial.candidate.rank + postponed);
            return;
        }
        const auto failure = classifier_.failure_of(*run);
        if (!failure) return follow_up(*lead, *run);
        cell.outcome = outcome_name(failure->outcome);
        cell.signature = failure->signature;
        if (is_stuck(*run)) maybe_slow_.insert(lead->cell);
        suspect(lead, run, *failure);
    }

    void follow_up(const Lead& lead, const FinishedRun& run) {
        const std::size_t site = lead.trial.site;
        if (lead.trial.candidate.interrupts && run.is(Outcome::survived) && lead.label.empty() &&
            interrupted_.emplace(site, lead.trial.occurrence).second) {
            add({lead.map,
                 {site, {"EINTR", "EINTR", lead.trial.candidate.rank}, lead.trial.occurrence}});
        }
        if (run.call_sites.sites.empty()) return;
        const auto map = std::make_shared<const SiteMap>(run.call_sites, model::CallSites{});
        auto places = sites_worth_trying(*map, baseline_.scenario, options_.everything);
        std::erase_if(places, [&](std::size_t index) {
            const model::CallSite& handling = map->sites()[index];
            const std::string key = identity(handling);
            return !handling.after_fault || usual_.contains(key) ||
                   !handled_.insert(lead.trial.candidate.name + key).second;
        });
        plan(map, places, &lead);
    }

    // The first failure of its kind is confirmed at once. One that is known already is worth
    // another run only if it comes at an earlier call, which makes a simpler scenario.
    void suspect(const LeadPtr& lead, const RunPtr& run, const Failure& failure) {
        const std::pair size(lead->faults.size(), last_nth(run->scenario));
        const auto [known, is_new] = simplest_.emplace(failure.signature, size);
        if (!is_new && size >= known->second) {
            if (!findings_.contains(failure.signature))
                waiting_[failure.signature].push_back({lead, run, failure});
            return;
        }
        known->second = size;
        // Crashes that name their cause are all of one kind, and the least urgent.
        const std::string kind = names_its_cause(*run) ? "" : lead->trial.candidate.name;
        const bool is_new_kind = kinds_.emplace(failure.outcome, kind).second;

        Scenario scenario =
            baseline_.with(lead->faults, std::max(lead->timeout * 2, least_patience));
        if (is_stuck(*run) && has_sleeper(*run)) {
            scenario.timeout = std::max(
                scenario.timeout, std::min(baseline_.scenario.timeout, patience_with_sleepers));
        }
        if (!failure.check.empty()) scenario.expect.check = failure.check;
        // Descendants that are only slow to finish are no orphans.
        if (failure.outcome == Outcome::orphans &&
            scenario.expect.grace == model::Expectation{}.grace)
            scenario.expect.grace = std::max(least_grace, baseline_.allowance() / 2);
        confirm(lead, failure, run, scenario,
                is_new_kind ? at_once : lead->trial.candidate.rank + postponed);
    }

    void confirm(const LeadPtr& lead, const Failure& failure, const RunPtr& first,
                 const Scenario& scenario, double rank) {
        const auto make = [lead, scenario] {
            const model::CallSite& site = lead->map->sites()[lead->trial.site];
            const std::string fault =
                (lead->label.empty() ? "" : lead->label + ", then ") + lead->trial.candidate.name;
            return for_saving(scenario, fmt::format(", {} at {}", fault, brief_text(site)),
                              fmt::format("Found by explore: {} at {}.", fault, place_text(site)));
        };
        const auto done = [=, this](const RunPtr& run) {
            if (run->all_fired() && run->is(failure.outcome))
                return failure.check.empty() ? keep(failure, run)
                                             : validate(lead, failure, first, run);
            if (failure.outcome == Outcome::orphans || (is_stuck(*first) && !is_stuck(*run))) {
                // With more time it came to an end, and other faults may make it take as long.
                const auto taken =
                    std::chrono::ceil<std::chrono::seconds>(run->seen.program().duration);
                if (!is_stuck(*run)) allowance_ = std::max<Duration>(allowance_, taken + 1s);
                maybe_slow_.erase(lead->cell);
                return reconsider(lead, failure, run);
            }
            if (++lead->attempts <= most_attempts)
                return confirm(lead, failure, first, scenario,
                               lead->trial.candidate.rank + postponed);
            if (!findings_.contains(failure.signature)) simplest_.erase(failure.signature);
        };
        queue_.add(rank, {make, {.outputs = true}, done});
    }

    // Output may depend on the time of day, or have agreed by chance. So a check that we made must
    // hold without faults now too, and be the same with that run taken into account.
    void validate(const LeadPtr& lead, const Failure& failure, const RunPtr& first,
                  const RunPtr& second) {
        if (baseline_.longest() > quick && valid_checks_.contains(failure.check))
            return keep(failure, second);
        const auto make = [second] {
            Scenario scenario = second->scenario;
            scenario.faults.clear();
            return scenario;
        };
        const auto done = [=, this](const RunPtr& baseline) {
            if (!baseline->is(Outcome::survived) && !baseline->is(Outcome::silent_loss)) return;
            classifier_.learn(baseline->outputs);
            const auto now = classifier_.failure_of(*first);
            if (baseline->is(Outcome::survived) && now && now->check == failure.check) {
                valid_checks_.insert(failure.check);
                return keep(failure, second);
            }
            reconsider(lead, failure, first);
        };
        queue_.add(at_once, {make, {.outputs = true}, done});
    }

    void reconsider(const LeadPtr& lead, const Failure& failure, const RunPtr& run) {
        if (!findings_.contains(failure.signature)) simplest_.erase(failure.signature);
        kinds_.erase({failure.outcome, lead->trial.candidate.name});
        if (++lead->attempts <= most_attempts) consider(lead, run);
        // What became of this failure settles nothing for the others that looked like it.
        for (const Suspect& other : std::exchange(waiting_[failure.signature], {}))
            suspect(other.lead, other.run, other.failure);
    }

    void keep(const Failure& failure, const RunPtr& run) {
        const std::string& signature = run->judgement.signature;
        waiting_.erase(failure.signature);
        if (!findings_.contains(failure.signature)) aliases_[failure.signature] = signature;
        const auto [entry, is_new] = findings_.emplace(signature, run);
        const auto size = [](const FinishedRun& it) {
            return std::pair(it.scenario.faults.size(), last_nth(it.scenario));
        };
        if (is_new) found_(*run);
        if (size(*run) < size(*entry->second)) entry->second = run;
    }

    TrialQueue& queue_;
    const Baseline& baseline_;
    const Options& options_;
    const std::function<void(const FinishedRun&)>& found_;
    FailureClassifier classifier_;
    Duration allowance_ = baseline_.allowance();
    Exploration result_;
    std::set<std::string> usual_;
    std::set<std::string> handled_;
    std::set<std::pair<std::size_t, Occurrence>> interrupted_;
    std::map<std::string, std::vector<std::uint64_t>> namesakes_;
    std::map<std::string, std::pair<std::size_t, std::uint64_t>> simplest_;
    std::set<std::pair<Outcome, std::string>> kinds_;
    std::map<std::string, std::vector<Suspect>> waiting_;
    std::set<std::size_t> maybe_slow_;
    std::set<std::string> valid_checks_;
    std::map<std::string, std::string> aliases_;  // Where the second run's signature was another.
    std::map<std::string, RunPtr> findings_;
};

}  // namespace

Exploration sweep(TrialQueue& queue, const Scenario& scenario, const Options& options,
                  const std::function<void(const FinishedRun&)>& found) {
    const Baseline baseline = run_baseline(queue, scenario, options.budget, options.everything);
    if (baseline.failed || queue.is_closed()) return {.failed_baseline = baseline.failed};
    return Sweep(queue, baseline, options, found).run();
}

}  // namespace faultrun::explore
