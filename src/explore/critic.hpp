// Decides which of explore's runs are failures.
#pragma once

#include "explore/healthy.hpp"
#include "explore/loss.hpp"

namespace faultrun::explore {

struct Failure {
    scenario::Outcome outcome;
    std::string signature;
    std::string check;  ///< Made for a loss that comparing showed.
};

class Critic {
public:
    Critic(const Healthy& healthy, std::vector<scenario::Outcome> allowed);

    /// The run's faults must have fired.
    std::optional<Failure> failure_of(const Ran& ran) const;

    /// Takes another run without faults into account.
    void learn(const Outputs& outputs);

private:
    Yardstick::Circumstances circumstances(const Ran& ran) const;

    const Healthy& healthy_;
    std::vector<scenario::Outcome> allowed_;
    std::vector<Outputs> outputs_;
    Yardstick yardstick_;
};

/// Whether a run crashed with an uncaught error that says what the fault did.
bool names_its_cause(const Ran& ran);

}  // namespace faultrun::explore
