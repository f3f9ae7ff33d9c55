// `explore`: tries each candidate at each place, and keeps the failures that come twice.
#pragma once

#include <functional>
#include <vector>

#include "explore/sweep/partition.hpp"
#include "explore/trial_queue.hpp"
#include "story/search.hpp"

namespace faultrun::explore {

struct Options {
    Duration budget = std::chrono::seconds(60);
    std::size_t depth = 1;
    std::optional<std::uint64_t> seed;
    Partition partition;
    /// `crash` here stands only for the crashes that name their cause.
    std::vector<model::Outcome> allowed;
    bool everything = false;
};

struct Exploration : story::SweepAccount {
    /// A run without faults that did not survive. Nothing else was tried then.
    RunPtr failed_baseline;
    std::vector<RunPtr> findings;  ///< One for each signature, the worst first.
};

/// `found` hears of each failure as it is confirmed. If the queue closes, the result is what is
/// known by then.
Exploration sweep(TrialQueue& queue, const model::Scenario& scenario, const Options& options,
                  const std::function<void(const FinishedRun&)>& found);

}  // namespace faultrun::explore
