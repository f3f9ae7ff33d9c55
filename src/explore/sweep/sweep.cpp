#include "explore/sweep/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <set>
#include <tuple>
#include <utility>

#include "explore/sites/housekeeping.hpp"
#include "explore/sweep/findings.hpp"
#include "scenario/write.hpp"
#include "sys/hash.hpp"
#include "sys/lookup.hpp"

namespace faultrun::explore {

namespace {

using judge::TrialState;
using Batch = std::vector<Trial*>;

// What a second fault waits, in ranks.
constexpr double second_fault = 25;
constexpr std::size_t largest_batch = 4;

// Decides a trial's partition, from what is the same on every machine. That leaves out what else
// was found and in which order; targets, which may hold a checkout's path, a port or a random name;
// and addresses, where a frame has a name.
std::uint64_t partition_hash(const SiteMap& map, const PlannedTrial& trial) {
    const model::CallSite& site = map.sites()[trial.site];
    const model::Frame* frame = model::leading_frame(site.stack);
    const std::string code = frame == nullptr || (frame->runtime && frame->is_native()) ? ""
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
        : queue_(queue),
          baseline_(baseline),
          options_(options),
          findings_(queue, baseline, options.allowed,
                    {found, [this](Trial& trial, const RunPtr& run) { consider(trial, run); }}) {}

    Exploration run() {
        const auto map = std::make_shared<const SiteMap>(baseline_.runs[0]->call_sites,
                                                         baseline_.runs[1]->call_sites);
        for (const RunPtr& run : baseline_.runs) {
            for (const CallSite& site : run->call_sites.sites) met_.insert(key_of("", site));
        }
        const auto places = sites_worth_trying(*map, baseline_.scenario, options_.everything);
        result_.left_alone =
            sites_worth_trying(*map, baseline_.scenario, true).size() - places.size();
        result_.notes = baseline_.runs[0]->seen.notes;
        for (const std::size_t site : places) note(map->sites()[site].stack.note);
        for (std::size_t site = 0; site < map->sites().size() && !options_.everything; ++site) {
            if (!changes_original(map->sites()[site], baseline_.scenario) ||
                is_housekeeping(*map, site, baseline_.scenario))
                continue;
            note(story::original_note(map->sites()[site].target));
            break;
        }
        if (map->overflowed()) note(story::too_many_places);
        plan(map, places, nullptr);
        queue_.work();

        result_.findings = findings_.finish();
        for (const Trial& trial : trials_) result_.trials.push_back(trial.result);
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
        const auto all = plan_trials(*map, places, baseline_.scenario, options_);
        if (first == nullptr) result_.is_filtered_out = all.empty() && !options_.only.empty();
        std::set<std::size_t> planned;
        for (const PlannedTrial& it : all) {
            if (first == nullptr && !options_.partition.holds(partition_hash(*map, it))) continue;
            planned.insert(it.site);
            Trial trial{it, map};
            if (first != nullptr) {
                trial.faults = first->faults;
                trial.result.after = first->result.fault;
                trial.candidate.rank += second_fault + std::max(first->candidate.rank, 0.0);
            }
            // Depth 2 needs to know which fault led to a new place.
            if (options_.depth > 1) trial.candidate.batch.clear();
            add(std::move(trial));
        }
        result_.places += planned.size();
    }

    void add(Trial planned) {
        Trial& trial = trials_.emplace_back(std::move(planned));
        trial.result.place = place_names_.name(trial.map->sites()[trial.site]);
        trial.result.fault = trial.candidate.name();
        trial.result.occurrence = occurrence_name(trial.occurrence);
        if (trial.candidate.batch.empty()) return attempt(trial, trial.candidate.rank);
        // Its partners are chosen when its turn comes, unless it has become one by then.
        const auto batch = std::make_shared<Batch>();
        TrialQueue::Job job = job_for(batch);
        job.is_wanted = [this, &trial, batch] {
            if (trial.faults.empty()) *batch = batch_around(trial);
            return !batch->empty();
        };
        queue_.add(trial.candidate.rank, std::move(job));
    }

    Batch batch_around(Trial& first) {
        Batch batch{&first};
        for (Trial& other : trials_) {
            const bool fits = other.candidate.batch == first.candidate.batch &&
                              other.faults.empty() &&
                              std::ranges::count(batch, other.site, &Trial::site) == 0;
            if (fits && batch.size() < largest_batch) batch.push_back(&other);
        }
        return batch;
    }

    void attempt(Trial& trial, double rank) {
        queue_.add(rank, job_for(std::make_shared<Batch>(Batch{&trial})));
    }

    TrialQueue::Job job_for(const std::shared_ptr<Batch>& batch) {
        const auto make = [this, batch](Probe& probe) {
            std::vector<Fault> faults;
            for (Trial* trial : *batch) {
                if (trial->faults.size() == (trial->is_first_fault() ? 0 : 1))
                    trial->faults.push_back(trial->fault(*trial->map));
                faults.insert(faults.end(), trial->faults.begin(), trial->faults.end());
            }
            // With more time one run came to an end, and other faults may take as long.
            const Duration slowest = std::chrono::ceil<std::chrono::seconds>(findings_.slowest());
            const Duration extra = time_taken_by(faults);
            Trial& first = *batch->front();
            if (batch->size() == 1) ++first.attempts;
            first.timeout = std::max(
                first.timeout,
                std::max(baseline_.allowance(), slowest + std::chrono::seconds(1)) + extra);
            first.quiet_limit =
                std::max(first.quiet_limit, std::max(baseline_.quiet_allowance(), slowest) + extra);
            probe = {.sites = first.is_first_fault() && options_.depth > 1,
                     .system_files = options_.everything,
                     .outputs = true,
                     .needs_fault = true,
                     .quiet_limit = first.quiet_limit};
            probe.time_for_states = options_.budget / 4;
            return baseline_.with(faults, first.timeout);
        };
        const auto done = [this, batch](const RunPtr& run) {
            batch->size() == 1 ? consider(*batch->front(), run) : split(*batch, *run);
        };
        return {.make = make, .done = done};
    }

    // If the program survived them together, it has survived each fault that fired.
    void split(const Batch& batch, const FinishedRun& run) {
        const bool is_harmless = run.is(Outcome::survived) && !findings_.failure_of(run);
        for (std::size_t i = 0; i < batch.size(); ++i) {
            Trial& trial = *batch[i];
            if (is_harmless && run.seen.faults[i].took_effect()) {
                record(trial, TrialState::judged, Outcome::survived);
            } else {
                attempt(trial, batch.front()->candidate.rank);
            }
        }
    }

    static void record(Trial& trial, TrialState state, Outcome outcome = {}) {
        trial.result.state = state;
        trial.result.outcome = outcome;
        trial.result.faults.clear();
        for (const Fault& fault : trial.faults)
            trial.result.faults.push_back(scenario::fault_text(fault));
    }

    void consider(Trial& trial, const RunPtr& run) {
        if (!run->seen.error.empty()) {
            record(trial, TrialState::error);
            return note(story::unmade_run_note(run->seen.error));
        }
        if (find_power_loss(run->scenario) != nullptr && !run->seen.power_cut) {
            for (const std::string& text : run->seen.unimitated) note(text);
            return record(trial, TrialState::not_reached);
        }
        if (!run->all_fired()) {
            record(trial, TrialState::not_reached);
            // Threads may come by a place less often than they did without faults.
            std::optional<std::uint64_t>& nth = trial.faults.back().timing.nth;
            const std::uint64_t matched = run->seen.faults.back().matched;
            if (!trial.may_retry() || matched == 0 || matched >= nth.value_or(1)) return;
            nth = matched;
            return attempt(trial, trial.candidate.rank + postponed);
        }
        record(trial, TrialState::judged, *run->judgement.outcome());
        if (run->is(Outcome::timeout)) {
            trial.timeout *= 3;
            trial.quiet_limit *= 3;
            if (trial.may_retry()) attempt(trial, trial.candidate.rank + postponed);
            return;
        }
        const auto failure = findings_.failure_of(*run);
        if (!failure) return follow_up(trial, *run);
        trial.result.outcome = failure->outcome;
        if (run->is_stuck()) trial.result.may_be_slow = true;
        findings_.add(trial, run, *failure);
        if (trial.ids.size() > 1) isolate(trial);
    }

    // A full disk went on to hit other code. With only its first file short of room, a failure
    // shows that the first place has a bug of its own.
    void isolate(const Trial& trial) {
        const CallSite& site = trial.map->sites()[trial.site];
        if (!std::holds_alternative<DiskFull>(trial.candidate.effect) || !trial.is_first_fault() ||
            site.target.empty() || trial.candidate.path == site.target ||
            !isolated_.insert(trial.site).second)
            return;
        PlannedTrial alone = trial;
        alone.candidate.path = site.target;
        alone.candidate.variant = "of one file";
        add({alone, trial.map});
    }

    // A harmless fault leads to others: to the EINTR that a handled signal can cause, and to faults
    // in the code that handled it.
    void follow_up(const Trial& trial, const FinishedRun& run) {
        const CandidateFault interruption{Errno{EINTR}, trial.candidate.rank};
        const auto interrupts_here = [&](const Trial& other) {
            return other.candidate.effect == interruption.effect && other.site == trial.site &&
                   other.occurrence == trial.occurrence;
        };
        if (trial.candidate.interrupts && run.is(Outcome::survived) && trial.is_first_fault() &&
            options_.allows(trial.map->sites()[trial.site], interruption) &&
            std::ranges::none_of(trials_, interrupts_here))
            add({{trial.site, interruption, trial.occurrence}, trial.map});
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

    TrialQueue& queue_;
    const Baseline& baseline_;
    const Options& options_;
    Findings findings_;
    Exploration result_;
    story::PlaceNames place_names_;
    std::deque<Trial> trials_;  // Jobs refer to them, so they must not move.
    std::set<SiteKey> met_;
    std::set<std::size_t> isolated_;
};

}  // namespace

Exploration sweep(TrialQueue& queue, const Scenario& scenario, const Options& options,
                  const std::function<void(const FinishedRun&)>& found) {
    const Baseline baseline = run_baseline(queue, scenario, options.budget, options.everything);
    if (baseline.failed || queue.is_closed()) return {{}, baseline.failed};
    return Sweep(queue, baseline, options, found).run();
}

}  // namespace faultrun::explore
