#include "explore/shrink.hpp"

#include <algorithm>

#include "explore/baseline.hpp"
#include "scenario/load.hpp"
#include "scenario/write.hpp"

namespace faultrun::explore {

namespace {

using scenario::pinned;
using Faults = std::vector<Fault>;

// Scheduling is not replayed, so a failure may need more than one run to show.
constexpr int first_attempts = 3;
constexpr std::size_t hits_spelled_out = 200;

// Its hits cannot be taken one by one.
bool is_lasting(const Fault& fault) {
    return is_event(fault.effect) || fault.timing.duration;
}

// A call that fails is often made again, so with a fault gone, the later ones come that much
// sooner. `close_gaps` moves them forward, and gives no result if none moves.
std::optional<Faults> without(const FinishedRun& run, const std::function<bool(std::size_t)>& goes,
                              bool close_gaps) {
    const Faults& faults = run.scenario.faults;
    Faults kept;
    bool moved = false;
    for (std::size_t i = 0; i < faults.size(); ++i) {
        if (goes(i)) continue;
        Timing& timing = kept.emplace_back(faults[i]).timing;
        if (!close_gaps || !timing.nth || timing.probability) continue;
        std::uint64_t gap = 0;
        for (std::size_t other = 0; other < faults.size(); ++other) {
            if (goes(other) && faults[other].selector == faults[i].selector &&
                faults[other].timing.during == timing.during &&
                faults[other].timing.nth < timing.nth)
                gap += run.seen.faults[other].fired;
        }
        if (gap == 0 || gap >= *timing.nth) continue;
        *timing.nth -= gap;
        moved = true;
    }
    return close_gaps && !moved ? std::nullopt : std::optional(kept);
}

// Counts each hit within its own file, so that dropping one moves no hit in another.
Faults by_file(const FinishedRun& run) {
    Faults faults;
    for (std::size_t i = 0; i < run.scenario.faults.size(); ++i) {
        const Fault& fault = run.scenario.faults[i];
        const FaultRecord& record = run.seen.faults[i];
        if (is_lasting(fault) || record.hits.size() != record.fired ||
            record.fired > hits_spelled_out) {
            faults.push_back(fault);
            continue;
        }
        const Hit* before = nullptr;
        for (const Hit& hit : record.hits) {
            const auto nth = hit.path.empty() ? &Hit::nth : &Hit::nth_on_path;
            if (before == nullptr || before->path != hit.path || before->*nth + 1 != hit.*nth)
                faults.push_back(pinned(fault, hit.*nth, 0, hit.path));
            ++faults.back().timing.times;
            before = &hit;
        }
    }
    return faults;
}

// Ways to hit fewer calls.
Faults narrower(const Fault& fault, const FaultRecord& record) {
    if (is_lasting(fault) || record.fired < 2 || record.hits.empty()) return {};
    const std::uint64_t first = record.hits.front().nth;
    const std::uint64_t last = record.hits.back().nth;
    const std::uint64_t span = last - first + 1;
    Faults ways{pinned(fault, first), pinned(fault, last)};
    // "From here on" is simpler than any number of times but one.
    if (fault.timing.times == unlimited && !fault.timing.probability) return ways;
    if (fault.timing.probability) ways.push_back(pinned(fault, first, unlimited));
    if (span > 2) {
        ways.push_back(pinned(fault, first, (span + 1) / 2));
        ways.push_back(pinned(fault, first + span / 2, span - span / 2));
    }
    return ways;
}

// Ways to say less, or to hit sooner.
Faults plainer(const Fault& fault) {
    const Timing& timing = fault.timing;
    if (timing.probability) return {};
    Faults ways;
    const auto another = [&]() -> Fault& { return ways.emplace_back(fault); };
    const std::uint64_t nth = timing.nth.value_or(1);
    if (nth > 1 && timing.after) another().timing.nth = 1;
    if (timing.nth && !timing.after) another().timing.nth.reset();
    if (nth > 3) another().timing.nth = nth / 2;
    if (nth > 2 && nth < 8) another().timing.nth = nth - 1;
    if (timing.until) another().timing.until.reset();
    if (timing.after) another().timing.after.reset();
    for (const auto key :
         {&Selector::stack, &Selector::thread, &Selector::program, &Selector::process}) {
        if (!(fault.selector.*key).empty()) (another().selector.*key).clear();
    }
    return ways;
}

class Shrinker {
public:
    Shrinker(TrialQueue& queue, RunPtr start) : queue_(queue), start_(std::move(start)) {}

    RunPtr run() {
        if (count() > 1) try_changes({by_file(*best_)}, false);
        do {
            drop_faults();
        } while (change_a_fault(false) || change_a_fault(true));
        return best_;
    }

private:
    std::size_t count() const { return best_->scenario.faults.size(); }

    // Takes the first of the changes that keeps the failure.
    bool try_changes(const std::vector<Faults>& changes, bool same_place) {
        std::vector<Scenario> scenarios;
        Scenario changed = best_->scenario;
        for (const Faults& faults : changes) {
            changed.faults = faults;
            try {
                scenarios.push_back(reloaded(changed));
            } catch (const scenario::Mistake&) {
                continue;  // The fault cannot do without that key.
            }
        }
        for (std::size_t next = 0; next < scenarios.size() && !queue_.is_closed();) {
            std::vector<RunPtr> batch(std::min(queue_.jobs(), scenarios.size() - next));
            for (RunPtr& slot : batch) {
                queue_.add(0, {[&scenarios, at = next++](Probe&) { return scenarios[at]; },
                               {},
                               [&slot](const RunPtr& run) { slot = run; }});
            }
            queue_.work();
            for (const RunPtr& run : batch) {
                if (!run || !run->ends_like(*start_) ||
                    (same_place && run->judgement.signature != best_->judgement.signature)) {
                    continue;
                }
                best_ = run;
                return true;
            }
        }
        return false;
    }

    // Delta debugging: keep one part, or drop one, with ever smaller parts.
    void drop_faults() {
        const auto unfired = [&](std::size_t i) { return best_->seen.faults[i].fired == 0; };
        if (!best_->all_fired()) try_changes({*without(*best_, unfired, false)}, false);
        for (std::size_t parts = 2; count() > 1 && !queue_.is_closed();) {
            parts = std::min(parts, count());
            std::vector<Faults> changes;
            for (const bool close_gaps : {false, true}) {
                for (const bool alone : {true, false}) {
                    for (std::size_t part = 0; part < parts && (alone || parts > 2); ++part) {
                        const auto goes = [&](std::size_t i) {
                            return (i * parts / count() == part) != alone;
                        };
                        if (auto kept = without(*best_, goes, close_gaps)) changes.push_back(*kept);
                    }
                }
            }
            if (try_changes(changes, false)) {
                parts = std::max<std::size_t>(parts - 1, 2);
            } else if (parts == count()) {
                break;
            } else {
                parts *= 2;
            }
        }
    }

    bool change_a_fault(bool same_place) {
        std::vector<Faults> changes;
        for (std::size_t i = 0; i < count(); ++i) {
            const model::Fault& fault = best_->scenario.faults[i];
            for (const Fault& way :
                 same_place ? plainer(fault) : narrower(fault, best_->seen.faults[i]))
                changes.emplace_back(best_->scenario.faults)[i] = way;
        }
        return try_changes(changes, same_place);
    }

    TrialQueue& queue_;
    const RunPtr start_;
    RunPtr best_ = start_;
};

}  // namespace

Shrunk shrink(TrialQueue& queue, const Scenario& scenario, const std::string& signature) {
    const auto run = [&](const Scenario& given) {
        RunPtr result;
        queue.add(0,
                  {[&](Probe&) { return given; }, {}, [&](const RunPtr& done) { result = done; }});
        queue.work();
        return result;
    };
    Scenario fault_free = scenario;
    fault_free.faults.clear();
    const RunPtr baseline = run(fault_free);
    if (!baseline) return {};
    if (scenario.baseline) queue.set_baseline(baseline);

    // A queue's runs are not counted beforehand, so `last` becomes the number that it stands for.
    Scenario start = scenario;
    for (std::size_t i = 0; i < start.faults.size(); ++i) {
        if (!start.faults[i].timing.last) continue;
        Scenario counting = fault_free;
        const Fault& fault = start.faults[i];
        counting.faults = {fault};
        counting.faults[0].timing.last = false;
        counting.faults[0].timing.nth = unlimited;
        const RunPtr counted = run(counting);
        if (!counted || counted->seen.faults.empty()) return {counted};
        const std::uint64_t last = std::max<std::uint64_t>(counted->seen.faults[0].matched, 1);
        start.faults[i] = pinned(fault, last, fault.timing.times);
        start = reloaded(start);
    }
    Shrunk shrunk;
    for (int attempt = 0; attempt < first_attempts && !queue.is_closed(); ++attempt) {
        shrunk.original = run(start);
        if (!shrunk.original || shrunk.original->judgement.signature != signature) continue;
        shrunk.smallest = Shrinker(queue, shrunk.original).run();
        break;
    }
    return shrunk;
}

}  // namespace faultrun::explore
