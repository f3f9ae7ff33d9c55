// `shrink`: the fewest and simplest faults that keep a run's failure.
#pragma once

#include "explore/trial_queue.hpp"

namespace faultrun::explore {

struct Shrunk {
    RunPtr original;  ///< The scenario's last run as it was given. Null if the queue closed first.
    RunPtr smallest;  ///< Null unless that run had the `signature`.
};

/// If the queue closes, the result is the smallest so far.
Shrunk shrink(TrialQueue& queue, const model::Scenario& scenario, const std::string& signature);

}  // namespace faultrun::explore
