// Chooses the states to try, out of the many that a model allows.
#pragma once

#include <cstdint>
#include <vector>

#include "power/states/disk_state.hpp"
#include "power/states/history.hpp"

namespace faultrun::power {

struct StatePlan {
    std::vector<DiskState> states;  ///< No two are alike, and the likeliest come first.
    std::uint64_t left_out = 0;     ///< Some of these may be like others.
};

/// The states of every moment at which the result can differ, or only those of the last.
StatePlan plan_states(const History& history, bool every_moment, std::uint64_t limit);

}  // namespace faultrun::power
