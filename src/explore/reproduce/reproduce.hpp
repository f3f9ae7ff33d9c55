// `reproduce`: from a log's clues to a scenario that shows the same error.
#pragma once

#include "explore/reproduce/log.hpp"
#include "explore/sweep/sweep.hpp"

namespace faultrun::explore {

struct Reproduction {
    /// A run that shows the log's error and expects to, or else the nearest, if any came near. It
    /// has no faults if it needs none.
    RunPtr found;
    Mismatch mismatch = Mismatch::error;  ///< Between that run and the log.
    /// A run without faults that neither survived nor showed the error.
    RunPtr failed_baseline;
    std::size_t points = 0;  ///< Faults that could give the error, each at one call.
    std::size_t untested = 0;

    bool is_exact() const { return mismatch == Mismatch::none; }
};

Reproduction reproduce(TrialQueue& queue, const Clues& clues, const model::Scenario& scenario,
                       const Options& options);

}  // namespace faultrun::explore
