// How the states of a power cut add up to one outcome.
#pragma once

#include "judge/judge.hpp"

namespace faultrun::judge {

inline Outcome outcome_of_state(const Scenario& scenario, const Observation& state) {
    return findings_of(scenario, state, nullptr).at(0);
}

inline bool is_failed_state(Outcome outcome) {
    return outcome < Outcome::clean_failure;
}

/// The worst state has the lowest rank. One that is only slow must not hide one that is broken.
inline int rank_among_states(Outcome outcome) {
    return outcome == Outcome::timeout ? 2 * static_cast<int>(Outcome::orphans) + 1
                                       : 2 * static_cast<int>(outcome);
}

}  // namespace faultrun::judge
