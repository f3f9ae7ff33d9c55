#include "explore/sweep/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "explore/baseline.hpp"
#include "explore/sweep/candidate_faults.hpp"
#include "scenario/write.hpp"
#include "sys/hash.hpp"
#include "sys/lookup.hpp"

namespace faultrun::explore {

namespace {

using namespace std::chrono_literals;
using judge::Failure;
using judge::TrialState;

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

// One trial, on its way from the plan to a finding. It has at most one job in the queue.
//
//   attempt -> consider -> suspect -> confirm -> validate -> keep
//      ^---------' ^-------- reconsider <-'---------'
struct Trial : PlannedTrial {
    std::shared_ptr<const SiteMap> map;
    std::vector<Fault> faults;  // The earlier faults and, once it has started, its own.
    story::TrialEntry result;
    Duration timeout{};
    int attempts = 0;

    bool is_first_fault() const { return result.after.empty(); }
};

// A failure that one run has shown, and that a second has yet to confirm.
struct Suspect {
    Trial* trial;
    RunPtr run;
    Failure failure;
};

// The number of faults, and the call that the last one hits. Less is simpler.
using Size = std::pair<std::size_t, std::uint64_t>;
Size size_of(const FinishedRun& run) {
    return {run.scenario.faults.size(), run.scenario.faults.back().timing.nth.value_or(1)};
}

// What is known of the failures that have one signature.
struct FailureGroup {
    RunPtr finding;
    std::optional<Size> simplest;  // Of those that are confirmed, or are being confirmed.
    std::vector<Suspect> waiting;  // They get their turn if that confirmation fails.
    std::string alias;             // The signature that the confirming run had.
};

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
                    code, trial.candidate.name(), occurrence_name(trial.occurrence)));
    return std::stoul(hash.substr(0, 8), {}, 16);
}

class Sweep {
public:
    Sweep(TrialQueue& queue, const Baseline& baseline, const Options& options,
          const std::function<void(const FinishedRun&)>& found)
        : queue_(queue), baseline_(baseline), options_(options), found_(found) {}

    Exploration run() {
        const auto map = std::make_shared<const SiteMap>(baseline_.runs[0]->call_sites,
                                                         baseline_.runs[1]->call_sites);
        for (const RunPtr& run : baseline_.runs) {
            if (run != baseline_.runs[0]) classifier_.learn(run->outputs);
            for (const CallSite& site : run->call_sites.sites) met_.insert(key_of("", site));
        }
        const auto places = sites_worth_trying(*map, baseline_.scenario, options_.everything);
        result_.left_alone =
            sites_worth_trying(*map, baseline_.scenario, true).size() - places.size();
        result_.notes = baseline_.runs[0]->seen.notes;
        for (const CallSite& site : map->sites()) note(site.stack.note);
        if (map->overflowed()) note(story::too_many_places);
        plan(map, places, nullptr);
        queue_.work();

        for (const auto& entry : groups_) {
            if (entry.second.finding) result_.findings.push_back(entry.second.finding);
        }
        std::ranges::stable_sort(result_.findings, {}, &FinishedRun::severity);
        for (const Trial& trial : trials_) {
            story::TrialEntry& entry = result_.trials.emplace_back(trial.result);
            if (entry.signature.empty()) continue;
            const std::string& alias = groups_[entry.signature].alias;
            if (!alias.empty()) entry.signature = alias;
            if (!groups_[entry.signature].finding) entry.leave_unconfirmed();
        }
        return std::move(result_);
    }

private:
    // A site, and the kind of fault that led the program to it.
    using SiteKey = std::tuple<std::string, std::uint64_t, sys::Family, int, std::string>;
    static SiteKey key_of(const std::string& after, const CallSite& site) {
        return {after, site.code, site.family, site.stream, site.mount};
    }

    void note(const std::string& text) {
        if (!text.empty() && !sys::contains(result_.notes, text)) result_.notes.push_back(text);
    }

    void plan(const std::shared_ptr<const SiteMap>& map, const std::vector<std::size_t>& places,
              const Trial* first) {
        // Other partitions' places are named too, so that all partitions number them alike.
        for (const std::size_t site : places) place_names_.name(map->sites()[site]);
        std::set<std::size_t> planned;
        for (const PlannedTrial& it :
             plan_trials(*map, places, baseline_.scenario, options_.seed)) {
            if (first == nullptr && !options_.partition.holds(partition_hash(*map, it))) continue;
            planned.insert(it.site);
            Trial trial{it, map};
            if (first != nullptr) {
                trial.faults = first->faults;
                trial.result.after = first->result.fault;
                trial.candidate.rank += second_fault + std::max(first->candidate.rank, 0.0);
            }
            add(std::move(trial));
        }
        result_.places += planned.size();
    }

    void add(Trial planned) {
        Trial& trial = trials_.emplace_back(std::move(planned));
        trial.result.place = place_names_.name(trial.map->sites()[trial.site]);
        trial.result.fault = trial.candidate.name();
        trial.result.occurrence = occurrence_name(trial.occurrence);
        attempt(trial, trial.candidate.rank);
    }

    void attempt(Trial& trial, double rank) {
        const auto make = [this, &trial] {
            if (trial.attempts++ == 0) trial.faults.push_back(trial.fault(*trial.map));
            trial.timeout = std::max(trial.timeout, allowance_);
            return baseline_.with(trial.faults, trial.timeout);
        };
        const bool deeper = trial.is_first_fault() && options_.depth > 1;
        queue_.add(rank, {make,
                          {.sites = deeper, .system_files = options_.everything, .outputs = true},
                          [this, &trial](const RunPtr& run) { consider(trial, run); }});
    }

    void consider(Trial& trial, const RunPtr& run) {
        story::TrialEntry& result = trial.result;
        result.faults.clear();
        for (const Fault& fault : trial.faults)
            result.faults.push_back(scenario::fault_text(fault));
        result.signature.clear();
        const bool may_retry = trial.attempts < most_attempts;
        if (!run->seen.error.empty()) {
            result.state = TrialState::error;
            return note(story::unmade_run_note(run->seen.error));
        }
        if (!run->all_fired()) {
            // Threads may come by a place less often than they did without faults.
            const std::uint64_t matched = run->seen.faults.back().matched;
            if (may_retry && matched > 0 && matched < size_of(*run).second) {
                trial.faults.back().timing.nth = matched;
                return attempt(trial, trial.candidate.rank + postponed);
            }
            result.state = TrialState::not_reached;
            return;
        }
        result.state = TrialState::judged;
        result.outcome = *run->judgement.outcome();
        if (run->is(Outcome::timeout)) {
            trial.timeout *= 3;
            if (may_retry) attempt(trial, trial.candidate.rank + postponed);
            return;
        }
        const auto failure = classifier_.failure_of(*run);
        if (!failure) return follow_up(trial, *run);
        result.outcome = failure->outcome;
        result.signature = failure->signature;
        if (run->is_stuck()) result.may_be_slow = true;
        suspect({&trial, run, *failure});
    }

    // A harmless fault leads to others: to the EINTR that a handled signal can cause, and to faults
    // in the code that handled it.
    void follow_up(const Trial& trial, const FinishedRun& run) {
        const Effect interruption = Errno{EINTR};
        const auto interrupts_here = [&](const Trial& other) {
            return other.candidate.effect == interruption && other.site == trial.site &&
                   other.occurrence == trial.occurrence;
        };
        if (trial.candidate.interrupts && run.is(Outcome::survived) && trial.is_first_fault() &&
            std::ranges::none_of(trials_, interrupts_here))
            add({{trial.site, {interruption, trial.candidate.rank}, trial.occurrence}, trial.map});
        if (run.call_sites.sites.empty()) return;
        const auto map = std::make_shared<const SiteMap>(run.call_sites, CallSites{});
        auto places = sites_worth_trying(*map, baseline_.scenario, options_.everything);
        std::erase_if(places, [&](std::size_t index) {
            const CallSite& site = map->sites()[index];
            return !site.after_fault || met_.contains(key_of("", site)) ||
                   !met_.insert(key_of(trial.result.fault, site)).second;
        });
        plan(map, places, &trial);
    }

    // The first failure of its kind is confirmed at once. One that is known already is worth
    // another run only if it comes at an earlier call, which makes a simpler scenario.
    void suspect(const Suspect& first) {
        const auto& [trial, run, failure] = first;
        FailureGroup& group = groups_[failure.signature];
        if (group.simplest && size_of(*run) >= *group.simplest) {
            if (!group.finding) group.waiting.push_back(first);
            return;
        }
        group.simplest = size_of(*run);
        // Crashes that name their cause are all of one kind, and the least urgent.
        const std::string kind = run->names_its_cause() ? "" : trial->result.fault;
        const bool is_new_kind = kinds_.emplace(failure.outcome, kind).second;

        Scenario scenario =
            baseline_.with(trial->faults, std::max(trial->timeout * 2, least_patience));
        if (run->may_be_backing_off()) {
            scenario.timeout = std::max(
                scenario.timeout, std::min(baseline_.scenario.timeout, patience_with_sleepers));
        }
        if (!failure.check.empty()) scenario.expect.check = failure.check;
        // Descendants that are only slow to finish are no orphans.
        if (failure.outcome == Outcome::orphans && scenario.expect.grace == Expectation{}.grace)
            scenario.expect.grace = std::max(least_grace, baseline_.allowance() / 2);
        confirm(first, scenario, is_new_kind ? at_once : trial->candidate.rank + postponed);
    }

    void confirm(const Suspect& first, const Scenario& scenario, double rank) {
        Trial& trial = *first.trial;
        const auto make = [&trial, scenario] {
            return for_saving(scenario,
                              story::finding_caption(trial.result.after, trial.result.fault,
                                                     trial.map->sites()[trial.site]));
        };
        const auto done = [this, &trial, first, scenario](const RunPtr& run) {
            const judge::Rerun rerun = judge_rerun(first.failure, *first.run, *run);
            if (rerun == judge::Rerun::repeated) return validate(first, run);
            if (rerun == judge::Rerun::was_slow) {
                // With more time it came to an end, and other faults may make it take as long.
                const auto taken =
                    std::chrono::ceil<std::chrono::seconds>(run->seen.program().duration);
                if (!run->is_stuck()) allowance_ = std::max<Duration>(allowance_, taken + 1s);
                trial.result.may_be_slow = false;
                return reconsider(first, run);
            }
            if (++trial.attempts <= most_attempts)
                return confirm(first, scenario, trial.candidate.rank + postponed);
            FailureGroup& group = groups_[first.failure.signature];
            if (!group.finding) group.simplest.reset();
        };
        queue_.add(rank, {make, {.outputs = true}, done});
    }

    // Output may depend on the time of day, or have agreed by chance. So a check that we made must
    // hold without faults now too, and be the same with that run taken into account.
    void validate(const Suspect& first, const RunPtr& second) {
        const std::string& check = first.failure.check;
        if (check.empty() || (baseline_.longest() > quick && valid_checks_.contains(check)))
            return keep(first.failure, second);
        const auto make = [second] {
            Scenario scenario = second->scenario;
            scenario.faults.clear();
            return scenario;
        };
        const auto done = [this, first, second](const RunPtr& baseline) {
            if (!baseline->is(Outcome::survived) && !baseline->is(Outcome::silent_loss)) return;
            classifier_.learn(baseline->outputs);
            const auto now = classifier_.failure_of(*first.run);
            if (!baseline->is(Outcome::survived) || !now || now->check != first.failure.check)
                return reconsider(first, first.run);
            valid_checks_.insert(now->check);
            keep(first.failure, second);
        };
        queue_.add(at_once, {make, {.outputs = true}, done});
    }

    void reconsider(const Suspect& first, const RunPtr& run) {
        FailureGroup& group = groups_[first.failure.signature];
        if (!group.finding) group.simplest.reset();
        kinds_.erase({first.failure.outcome, first.trial->result.fault});
        if (++first.trial->attempts <= most_attempts) consider(*first.trial, run);
        // What became of this failure settles nothing for the others that looked like it.
        for (const Suspect& other : std::exchange(group.waiting, {})) suspect(other);
    }

    void keep(const Failure& failure, const RunPtr& run) {
        FailureGroup& group = groups_[failure.signature];
        group.waiting.clear();
        if (!group.finding) group.alias = run->judgement.signature;
        RunPtr& finding = groups_[run->judgement.signature].finding;
        const bool is_new = !finding;
        if (is_new || size_of(*run) < size_of(*finding)) finding = run;
        if (is_new) found_(*run);
    }

    TrialQueue& queue_;
    const Baseline& baseline_;
    const Options& options_;
    const std::function<void(const FinishedRun&)>& found_;
    judge::FailureClassifier classifier_{*baseline_.runs[0], options_.allowed};
    Duration allowance_ = baseline_.allowance();
    Exploration result_;
    story::PlaceNames place_names_;
    std::deque<Trial> trials_;  // Jobs refer to them, so they must not move.
    std::map<std::string, FailureGroup> groups_;
    std::set<SiteKey> met_;
    std::set<std::pair<Outcome, std::string>> kinds_;  // Those that have had a turn at once.
    std::set<std::string> valid_checks_;
};

}  // namespace

Exploration sweep(TrialQueue& queue, const Scenario& scenario, const Options& options,
                  const std::function<void(const FinishedRun&)>& found) {
    const Baseline baseline = run_baseline(queue, scenario, options.budget, options.everything);
    if (baseline.failed || queue.is_closed()) return {{}, baseline.failed};
    return Sweep(queue, baseline, options, found).run();
}

}  // namespace faultrun::explore
