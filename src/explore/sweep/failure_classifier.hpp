// Decides which of explore's runs are failures.
#pragma once

#include "explore/baseline.hpp"
#include "explore/sweep/output_baseline.hpp"

namespace faultrun::explore {

struct Failure {
    model::Outcome outcome;
    std::string signature;
    std::string check;  ///< Made for a loss that comparing showed.
};

class FailureClassifier {
public:
    FailureClassifier(const Baseline& baseline, std::vector<model::Outcome> allowed);

    /// The run's faults must have fired.
    std::optional<Failure> failure_of(const FinishedRun& run) const;

    /// Takes another run without faults into account.
    void learn(const Outputs& outputs);

private:
    OutputBaseline::Circumstances circumstances(const FinishedRun& run) const;

    const Baseline& baseline_;
    std::vector<model::Outcome> allowed_;
    std::vector<Outputs> outputs_;
    OutputBaseline output_baseline_;
};

/// Whether a run crashed with an uncaught error that says what the fault did.
bool names_its_cause(const FinishedRun& run);

}  // namespace faultrun::explore
