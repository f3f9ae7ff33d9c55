// `explore`: tries each candidate at each place, and keeps the failures that come twice.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "explore/sweep/partition.hpp"
#include "explore/trial_queue.hpp"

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

/// One trial, and what came of it.
struct Cell {
    std::string place;
    std::string after;  ///< At depth 2: the first fault.
    std::string fault;
    std::string occurrence;
    /// An outcome; or "untested", "not-reached", "unconfirmed" or "error".
    std::string outcome = "untested";
    std::string suspected;  ///< The outcome of a failure that was neither confirmed nor dismissed.
    std::string signature;  ///< Of the finding that it belongs to, if any.
    std::string text;       ///< Its faults as `--inject` takes them, once it has been tried.
};

struct Exploration {
    /// A run without faults that did not survive. Nothing else was tried then.
    RunPtr failed_baseline;
    std::vector<RunPtr> findings;  ///< One for each signature, the worst first.
    std::vector<Cell> cells;
    std::size_t places = 0;
    std::size_t left_alone = 0;  ///< Places of the runtime's own.
    std::vector<std::string> notes;
};

/// `found` hears of each failure as it is confirmed. If the queue closes, the result is what is
/// known by then.
Exploration sweep(TrialQueue& queue, const model::Scenario& scenario, const Options& options,
                  const std::function<void(const FinishedRun&)>& found);

}  // namespace faultrun::explore
