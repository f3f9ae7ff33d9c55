#include "explore/baseline.hpp"

#include <algorithm>

#include "run/steps/command.hpp"
#include "scenario/load.hpp"
#include "scenario/write.hpp"

namespace faultrun::explore {

namespace {

using namespace std::chrono_literals;

// Further runs show which output is steady, and are worth their time only when they are this quick.
constexpr Duration quick = 300ms;
constexpr int further_runs = 2;
constexpr Duration grace_with_stacks = 10s;

Scenario without_faults(Scenario scenario) {
    scenario.faults.clear();
    model::Expectation expect;
    expect.check = scenario.expect.check;
    expect.invariant = scenario.expect.invariant;
    expect.grace = scenario.expect.grace;
    scenario.expect = expect;
    scenario.baseline = true;
    return scenario;
}

}  // namespace

Duration Baseline::longest() const {
    Duration longest{};
    for (const RunPtr& run : runs) {
        for (const Launch& launch : run->seen.launches)
            longest = std::max(longest, launch.duration);
    }
    return longest;
}

Duration Baseline::allowance() const {
    return std::chrono::ceil<std::chrono::seconds>(longest() * 2 + 1500ms);
}

Duration Baseline::quiet_allowance() const {
    Duration longest{};
    for (const RunPtr& run : runs) longest = std::max(longest, run->seen.program().longest_quiet);
    return longest * 2 + 1s;
}

judge::FailureClassifier Baseline::classifier(const std::vector<Outcome>& allowed) const {
    judge::FailureClassifier made(*runs.front(), allowed);
    for (std::size_t i = 1; i < runs.size(); ++i) made.learn(runs[i]->outputs);
    return made;
}

Scenario Baseline::with(std::vector<Fault> faults, Duration timeout) const {
    Scenario made = scenario;
    made.timeout = timeout;
    made.faults = std::move(faults);
    for (Fault& fault : made.faults) fault.text = scenario::fault_text(fault);
    // The checks may read stdout, and would take its early end for a loss.
    if (!made.is_server() && std::ranges::any_of(made.faults, judge::ends_stdout)) {
        made.expect.check.clear();
        made.expect.invariant.clear();
    }
    // A program that has not asked for it does not promise that its new work outlasts a power cut.
    if (find_power_loss(made) != nullptr && !made.recover) made.expect.check.clear();
    return made;
}

Duration time_taken_by(const std::vector<Fault>& faults) {
    Duration total{};
    for (const Fault& fault : faults) {
        const auto* delay = std::get_if<Delay>(&fault.effect);
        total += delay != nullptr ? delay->duration : fault.timing.duration.value_or(Duration{});
    }
    return total;
}

Baseline run_baseline(TrialQueue& queue, const Scenario& given, Duration budget,
                      bool system_files) {
    Baseline baseline;
    baseline.scenario = without_faults(given);
    std::optional<Time> start;
    const auto add = [&](bool sites) {
        const auto make = [&, sites](Probe&) {
            Scenario scenario = baseline.scenario;
            // Taking a stack at every call slows a program down.
            if (scenario.timeout < forever) scenario.timeout = std::max(scenario.timeout, budget);
            if (sites && scenario.expect.grace == Expectation{}.grace)
                scenario.expect.grace = grace_with_stacks;
            return scenario;
        };
        const auto done = [&](const RunPtr& run) {
            if (!start) start = Clock::now() - run->seen.program().duration;
            baseline.runs.push_back(run);
            if (!baseline.failed && run->judgement.findings != std::vector{Outcome::survived})
                baseline.failed = run;
        };
        queue.add(0, {make, {.sites = sites, .system_files = system_files, .outputs = true}, done});
    };
    const auto goes_on = [&] {
        queue.work();
        return !queue.is_closed() && !baseline.failed;
    };

    add(true);
    // Two runs at once also show whether the program can run beside a copy of itself.
    if (queue.jobs() > 1) add(true);
    if (!goes_on()) return baseline;
    if (queue.jobs() == 1) add(baseline.longest() < budget / 4);
    if (!goes_on()) return baseline;
    for (int i = 0; i < further_runs && baseline.longest() < quick; ++i) add(false);
    if (!goes_on()) return baseline;
    queue.set_baseline(baseline.runs.front());
    queue.set_budget(*start + budget);
    return baseline;
}

Scenario reloaded(const Scenario& scenario, const std::string& name_suffix) {
    const std::string file =
        scenario.file.empty() ? scenario.directory + "/command" : scenario.file;
    const std::string text = scenario::to_yaml(scenario, {.name_suffix = name_suffix});
    Scenario loaded = scenario::load_text(text, file, run::inherited_environment()).at(0);
    loaded.file = scenario.file;
    return loaded;
}

Scenario for_saving(Scenario scenario, const story::Caption& caption) {
    scenario.description = caption.description;
    return reloaded(scenario, caption.name_suffix);
}

}  // namespace faultrun::explore
