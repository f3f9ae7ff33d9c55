#include "explore/baseline.hpp"

#include <algorithm>

#include "run/steps/command.hpp"
#include "scenario/load.hpp"

namespace faultrun::explore {

namespace {

using namespace std::chrono_literals;

// Further runs show which output is steady, and are worth their time only when they are this quick.
constexpr Duration quick = 300ms;
constexpr int further_runs = 2;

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
    for (const RanPtr& ran : runs) longest = std::max(longest, ran->seen.program().duration);
    return longest;
}

Duration Baseline::allowance() const {
    return std::chrono::ceil<std::chrono::seconds>(longest() * 2 + 1500ms);
}

Scenario Baseline::with(const std::vector<std::string>& faults, Duration timeout) const {
    Scenario made = scenario;
    made.timeout = timeout;
    for (const std::string& fault : faults) made.faults.push_back(scenario::parse_inject(fault));
    // The checks may read stdout, and what its reader did not stay for is no loss.
    const auto ends_stdout = [](const model::Fault& fault) {
        return std::holds_alternative<model::ReaderGone>(fault.effect) &&
               fault.selector.streams == std::vector{model::Stream::out};
    };
    if (std::ranges::any_of(made.faults, ends_stdout)) {
        made.expect.check.clear();
        made.expect.invariant.clear();
    }
    return made;
}

Baseline run_healthy(TrialQueue& lab, const Scenario& given, Duration budget, bool system_files) {
    Baseline healthy;
    healthy.scenario = without_faults(given);
    std::optional<Time> start;
    const auto add = [&](bool sites) {
        const auto make = [&] {
            Scenario scenario = healthy.scenario;
            // Taking a stack at every call slows a program down.
            if (scenario.timeout < forever) scenario.timeout = std::max(scenario.timeout, budget);
            return scenario;
        };
        const auto done = [&](const RanPtr& ran) {
            if (!start) start = Clock::now() - ran->seen.program().duration;
            healthy.runs.push_back(ran);
            if (!healthy.failed && ran->judgement.findings != std::vector{Outcome::survived})
                healthy.failed = ran;
        };
        lab.add(0, {make, {.sites = sites, .system_files = system_files, .outputs = true}, done});
    };
    const auto goes_on = [&] {
        lab.work();
        return !lab.is_closed() && !healthy.failed;
    };

    add(true);
    // Side by side, they also show whether the program can bear a twin.
    if (lab.jobs() > 1) add(true);
    if (!goes_on()) return healthy;
    if (lab.jobs() == 1) add(healthy.longest() < budget / 4);
    if (!goes_on()) return healthy;
    for (int i = 0; i < further_runs && healthy.longest() < quick; ++i) add(false);
    if (!goes_on()) return healthy;
    lab.set_baseline(healthy.runs.front());
    lab.set_deadline(*start + budget);
    return healthy;
}

Scenario rewritten(const Scenario& scenario, const scenario::Rewrite& rewrite) {
    const std::string file =
        scenario.file.empty() ? scenario.directory + "/command" : scenario.file;
    Scenario loaded =
        scenario::load_text(to_yaml(scenario, rewrite), file, run::inherited_environment()).at(0);
    loaded.file = scenario.file;
    return loaded;
}

Scenario fit_to_save(const Scenario& scenario, const std::string& name_suffix,
                     const std::string& description) {
    scenario::Rewrite rewrite;
    rewrite.name_suffix = name_suffix;
    rewrite.description = description;
    rewrite.timeout = scenario.timeout;
    rewrite.expect = scenario.expect;
    return rewritten(scenario, rewrite);
}

}  // namespace faultrun::explore
