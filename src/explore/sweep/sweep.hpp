// `explore`: tries the planned faults, and keeps the failures that come twice.
#pragma once

#include <functional>
#include <vector>

#include "explore/sweep/partition.hpp"
#include "explore/sweep/plan.hpp"
#include "explore/trial_queue.hpp"
#include "story/search.hpp"

namespace faultrun::explore {

struct Options : PlanOptions {
    Duration budget = std::chrono::seconds(60);
    std::size_t depth = 1;
    Partition partition;
    /// `crash` here stands only for the crashes that name their cause.
    std::vector<model::Outcome> allowed;
};

/// One bug.
struct Finding {
    std::string id;
    /// Other ids that it may have had in an earlier search.
    std::vector<std::string> other_ids;
    RunPtr run;  ///< The simplest that showed it.
};

struct Exploration : story::SweepAccount {
    /// A run without faults that did not survive. Nothing else was tried then.
    RunPtr failed_baseline;
    std::vector<Finding> findings;  ///< The worst first.
};

/// `found` hears of each bug as it is confirmed. If the queue closes, the result is what is known
/// by then.
Exploration sweep(TrialQueue& queue, const model::Scenario& scenario, const Options& options,
                  const std::function<void(const FinishedRun&)>& found);

}  // namespace faultrun::explore
