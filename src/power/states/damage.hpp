// What a state has lost, in the terms of the program's own calls.
#pragma once

#include <vector>

#include "model/power_cut.hpp"
#include "power/states/layout.hpp"

namespace faultrun::power {

/// Fills in all but `last_printed` and `destroyed`. `lost` gets the changes that matter.
FailedState describe_state(const History& history, const DiskState& state,
                           std::vector<Index>& lost);

/// For a state that has lost changes to several files: a few that lose those to one of them.
std::vector<DiskState> narrower_states(const History& history, const DiskState& state);

/// Orders the states that fail alike. The least is the likeliest, and makes the plainest story.
struct Plainness {
    Grain grain = Grain::nothing;
    std::size_t damaged_paths = 0;
    bool lacks_stack = false;
    Index changes_to_come = 0;
    auto operator<=>(const Plainness&) const = default;
};
Plainness plainness_of(const History& history, const DiskState& state);

}  // namespace faultrun::power
