#include "explore/shrink.hpp"

#include <algorithm>

#include "explore/baseline.hpp"
#include "judge/signature.hpp"
#include "scenario/load.hpp"

namespace faultrun::explore {

namespace {

using scenario::Pin;
using scenario::Rewrite;

// Scheduling is not replayed, so a failure may need more than one run to show.
constexpr int first_attempts = 3;
constexpr std::size_t hits_spelled_out = 200;

// How a run ended. Its signature would not do: that names where each kind of fault landed, which
// changes as faults are dropped.
std::string ending_of(const FinishedRun& run) {
    if (!run.judgement.outcome()) return "";
    std::string text(outcome_name(*run.judgement.outcome()));
    if (run.seen.program().exit) text += ' ' + run.seen.program().exit->describe();
    if (run.is(model::Outcome::crash)) {
        model::Observation bare = run.seen;
        bare.faults.clear();
        bare.program().injections.clear();
        text += judge::signature(run.scenario, bare, model::Outcome::crash);
    }
    return text;
}

Rewrite dropping(std::size_t count, const std::function<bool(std::size_t)>& goes) {
    Rewrite rewrite;
    rewrite.faults.resize(count);
    for (std::size_t i = 0; i < count; ++i) {
        if (goes(i)) rewrite.faults[i] = scenario::Dropped{};
    }
    return rewrite;
}

// A call that fails is often made again, so with a fault gone, the later ones come that much
// sooner.
std::optional<Rewrite> closing_gaps(const FinishedRun& run, Rewrite rewrite) {
    const std::vector<model::Fault>& faults = run.scenario.faults;
    const auto is_dropped = [&](std::size_t i) {
        return std::holds_alternative<scenario::Dropped>(rewrite.faults[i]);
    };
    bool moved = false;
    for (std::size_t i = 0; i < faults.size(); ++i) {
        const model::Timing& timing = faults[i].timing;
        if (is_dropped(i) || !timing.nth || timing.probability) continue;
        std::uint64_t gap = 0;
        for (std::size_t other = 0; other < faults.size(); ++other) {
            if (is_dropped(other) && faults[other].selector == faults[i].selector &&
                faults[other].timing.nth < timing.nth) {
                gap += run.seen.faults[other].fired;
            }
        }
        if (gap == 0 || gap >= *timing.nth) continue;
        rewrite.faults[i] = std::vector{Pin{*timing.nth - gap, timing.times}};
        moved = true;
    }
    return moved ? std::optional(rewrite) : std::nullopt;
}

// Counts each hit within its own file, so that dropping one moves no hit in another.
Rewrite by_file(const FinishedRun& run) {
    Rewrite rewrite;
    rewrite.faults.resize(run.scenario.faults.size());
    for (std::size_t i = 0; i < rewrite.faults.size(); ++i) {
        const model::Fault& fault = run.scenario.faults[i];
        const model::FaultRecord& record = run.seen.faults[i];
        if (is_event(fault.effect) || record.hits.size() != record.fired ||
            record.fired > hits_spelled_out)
            continue;
        std::vector<Pin> pins;
        for (const model::Hit& hit : record.hits) {
            const std::uint64_t nth = hit.path.empty() ? hit.nth : hit.nth_on_path;
            if (!pins.empty() && pins.back().path == hit.path &&
                *pins.back().nth + pins.back().times == nth) {
                ++pins.back().times;
            } else {
                pins.push_back({.nth = nth, .path = hit.path});
            }
        }
        rewrite.faults[i] = pins;
    }
    return rewrite;
}

// Ways to hit fewer calls.
std::vector<Pin> narrower(const model::Fault& fault, const model::FaultRecord& record) {
    if (is_event(fault.effect) || record.fired < 2 || record.hits.empty()) return {};
    const std::uint64_t first = record.hits.front().nth;
    const std::uint64_t last = record.hits.back().nth;
    const std::uint64_t span = last - first + 1;
    std::vector<Pin> pins{{first}, {last}};
    if (fault.timing.probability) pins.push_back({first, model::unlimited});
    if (span > 2) {
        pins.push_back({first, (span + 1) / 2});
        pins.push_back({first + span / 2, span - span / 2});
    }
    // "From here on" is simpler than any number of times but one.
    if (fault.timing.times == model::unlimited && !fault.timing.probability) pins.resize(2);
    return pins;
}

// Ways to say less, or to hit sooner.
std::vector<Pin> plainer(const model::Fault& fault) {
    const model::Timing& timing = fault.timing;
    if (timing.probability) return {};
    std::vector<Pin> pins;
    if (timing.nth > 1)
        pins.push_back(
            {timing.after ? std::optional<std::uint64_t>(1) : std::nullopt, timing.times});
    if (timing.nth == 1 && !timing.after) pins.push_back({std::nullopt, timing.times});
    const std::uint64_t nth = timing.nth.value_or(1);
    if (nth > 3) pins.push_back({nth / 2, timing.times});
    if (nth > 2 && nth < 8) pins.push_back({nth - 1, timing.times});
    const model::Selector& selector = fault.selector;
    for (const auto& [key, given] : {std::pair{"until", timing.until.has_value()},
                                     {"after", timing.after.has_value()},
                                     {"stack", !selector.stack.empty()},
                                     {"thread", !selector.thread.empty()},
                                     {"program", !selector.program.empty()},
                                     {"process", !selector.process.empty()}}) {
        if (given) pins.push_back({.nth = timing.nth, .times = timing.times, .without = {key}});
    }
    return pins;
}

class Shrinker {
public:
    Shrinker(TrialQueue& queue, RunPtr start)
        : queue_(queue), best_(std::move(start)), ending_(ending_of(*best_)) {}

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
    bool try_changes(const std::vector<Rewrite>& changes, bool same_place) {
        std::vector<Scenario> scenarios;
        for (const Rewrite& change : changes) {
            try {
                scenarios.push_back(rewritten(best_->scenario, change));
            } catch (const scenario::Mistake&) {
                continue;  // The fault cannot do without that key.
            }
        }
        for (std::size_t next = 0; next < scenarios.size() && !queue_.is_closed();) {
            std::vector<RunPtr> batch(std::min(queue_.jobs(), scenarios.size() - next));
            for (RunPtr& slot : batch) {
                queue_.add(0, {[&scenarios, at = next++] { return scenarios[at]; },
                               {},
                               [&slot](const RunPtr& run) { slot = run; }});
            }
            queue_.work();
            for (const RunPtr& run : batch) {
                if (!run || ending_of(*run) != ending_ ||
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
        if (!best_->all_fired()) try_changes({dropping(count(), unfired)}, false);
        for (std::size_t parts = 2; count() > 1 && !queue_.is_closed();) {
            parts = std::min(parts, count());
            std::vector<Rewrite> changes;
            for (const bool alone : {true, false}) {
                for (std::size_t part = 0; part < parts && (alone || parts > 2); ++part) {
                    changes.push_back(dropping(count(), [&](std::size_t i) {
                        return (i * parts / count() == part) != alone;
                    }));
                }
            }
            for (std::size_t i = 0, plain = changes.size(); i < plain; ++i) {
                if (auto closed = closing_gaps(*best_, changes[i])) changes.push_back(*closed);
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
        std::vector<Rewrite> changes;
        for (std::size_t i = 0; i < count(); ++i) {
            const model::Fault& fault = best_->scenario.faults[i];
            for (const Pin& pin :
                 same_place ? plainer(fault) : narrower(fault, best_->seen.faults[i])) {
                Rewrite& change = changes.emplace_back();
                change.faults.resize(i);
                change.faults.emplace_back(std::vector{pin});
            }
        }
        return try_changes(changes, same_place);
    }

    TrialQueue& queue_;
    RunPtr best_;
    const std::string ending_;
};

}  // namespace

Shrunk shrink(TrialQueue& queue, const Scenario& scenario, const std::string& signature) {
    const auto run = [&](const Scenario& given) {
        RunPtr result;
        queue.add(0, {[&] { return given; }, {}, [&](const RunPtr& done) { result = done; }});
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
        counting.faults = {start.faults[i]};
        counting.faults[0].timing.last = false;
        counting.faults[0].timing.nth = model::unlimited;
        const RunPtr counted = run(counting);
        if (!counted || counted->seen.faults.empty()) return {counted};
        Rewrite rewrite;
        rewrite.faults.resize(i);
        rewrite.faults.emplace_back(
            std::vector{Pin{std::max<std::uint64_t>(counted->seen.faults[0].matched, 1),
                            start.faults[i].timing.times}});
        start = rewritten(start, rewrite);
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
