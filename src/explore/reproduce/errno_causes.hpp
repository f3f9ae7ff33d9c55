// What an error means, and which faults give it.
#pragma once

#include <string>

#include "explore/reproduce/log.hpp"
#include "explore/sweep/plan.hpp"

namespace faultrun::explore {

/// For a log with no program: what it shows, which real events cause that, and a scenario to start
/// from. Empty if it names no error, signal or cancellation.
struct Explanation {
    std::string text;
    std::string scenario;
};
Explanation explain(const Clues& clues);

/// What could leave the log's error at a site. That is more than explore tries by itself: a log is
/// proof that the error happens.
std::vector<CandidateFault> causes_at(const Clues& clues, const SiteMap& map, std::size_t index,
                                      const model::Scenario& scenario);

}  // namespace faultrun::explore
