// The runs without faults, and the scenarios that are made from them.
#pragma once

#include "explore/trial_queue.hpp"
#include "story/search.hpp"

namespace faultrun::explore {

struct Baseline {
    /// The user's scenario without its faults, and with no expectations but its checks.
    model::Scenario scenario;
    /// The first run has call sites. There are no runs if the queue closed first.
    std::vector<RunPtr> runs;
    /// A run that did not survive, if there is one.
    RunPtr failed;

    Duration longest() const;
    /// The time that a run with faults gets at first.
    Duration allowance() const;
    /// How long such a run may use no processor time before it is looked at for a hang.
    Duration quiet_allowance() const;
    /// It refers to the first run.
    judge::FailureClassifier classifier(const std::vector<Outcome>& allowed) const;
    Scenario with(std::vector<Fault> faults, Duration timeout) const;
};

/// The time that the faults themselves take from the program.
Duration time_taken_by(const std::vector<Fault>& faults);

/// Also sets the queue's baseline, and its budget, which counts from the program's first
/// start.
Baseline run_baseline(TrialQueue& queue, const model::Scenario& given, Duration budget,
                      bool system_files);

/// Writes the scenario out and loads it again, so that what runs is exactly what a report will
/// hold.
Scenario reloaded(const Scenario& scenario, const std::string& name_suffix = "");
Scenario for_saving(Scenario scenario, const story::Caption& caption);

}  // namespace faultrun::explore
