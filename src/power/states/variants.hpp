// The ways in which a pending change can be lost.
#pragma once

#include <cstdint>
#include <vector>

#include "power/states/disk_state.hpp"
#include "power/states/history.hpp"

namespace faultrun::power {

struct Variant {
    /// From the likeliest to the rarest.
    enum class Rank : std::uint8_t {
        only_forced,
        everything,
        names_only,
        call_lost,
        write_cut,
        hole,
        tear
    };
    Rank rank;
    DiskState state;
};

/// With `none` for the change, adds the moment's three plainest states.
void add_variants(const History& history, Index change, Index moment, std::vector<Variant>& list);

/// Each way of losing names, with each way of losing each file's data. There are none if there
/// would be more than `limit`.
std::vector<DiskState> combinations(const History& history, Index moment, std::uint64_t limit);

}  // namespace faultrun::power
