// Which trials to make, and in which order.
#pragma once

#include <optional>
#include <vector>

#include "explore/sweep/candidate_faults.hpp"
#include "scenario/load.hpp"

namespace faultrun::explore {

struct PlannedTrial {
    std::size_t site = 0;
    CandidateFault candidate;
    Occurrence occurrence = Occurrence::first;

    Fault fault(const SiteMap& map) const;
};

/// What the user has asked of the plan.
struct PlanOptions {
    /// A trial must match one of `only`, if there are any, and none of `skip`.
    std::vector<scenario::FaultPattern> only;
    std::vector<scenario::FaultPattern> skip;
    std::optional<std::uint64_t> seed;  ///< It shuffles near equals.
    bool everything = false;            ///< Housekeeping too, and every place for each signal.

    bool allows(const CallSite& site, const CandidateFault& candidate) const;
};

/// The sites worth a fault. With `everything`, housekeeping too.
std::vector<std::size_t> sites_worth_trying(const SiteMap& map, const model::Scenario& scenario,
                                            bool everything);

/// The candidate at each of its calls, ranked by how much the site and the call promise.
std::vector<PlannedTrial> trials_of(const SiteMap& map, std::size_t site,
                                    const CandidateFault& candidate);

/// The trials at these places: first one for each line of the user's code, then one for each other
/// place, and then the rest.
std::vector<PlannedTrial> plan_trials(const SiteMap& map, const std::vector<std::size_t>& places,
                                      const model::Scenario& scenario, const PlanOptions& options);

}  // namespace faultrun::explore
