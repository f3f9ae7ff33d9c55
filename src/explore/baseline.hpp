// The runs without faults, and the scenarios that are made from them.
#pragma once

#include "explore/trial_queue.hpp"
#include "scenario/write.hpp"

namespace faultrun::explore {

struct Baseline {
    /// The user's scenario without its faults, and with no expectations but its checks.
    model::Scenario scenario;
    /// The first has a survey. There are none if the lab closed first.
    std::vector<RunPtr> runs;
    /// One that did not survive, if any.
    RunPtr failed;

    Duration longest() const;
    /// The time that a run with faults gets at first.
    Duration allowance() const;
    /// The scenario with faults, each as `--inject` takes it.
    model::Scenario with(const std::vector<std::string>& faults, Duration timeout) const;
};

/// Also sets the lab's baseline, and its deadline: the budget counts from the program's first
/// start.
Baseline run_baseline(TrialQueue& queue, const model::Scenario& given, Duration budget,
                      bool system_files);

/// Written out and loaded again, so that what runs is just what a report will hold.
model::Scenario rewritten(const model::Scenario& scenario, const scenario::Rewrite& rewrite);
/// The same for a scenario whose faults, `timeout` and `expect` were set in code.
model::Scenario for_saving(const model::Scenario& scenario, const std::string& name_suffix,
                           const std::string& description);

}  // namespace faultrun::explore
