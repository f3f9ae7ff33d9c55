// What the run directory holds in one state of the disk.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "power/states/disk_state.hpp"
#include "power/states/history.hpp"

namespace faultrun::power {

struct Placed {
    Index node = none;
    Contents contents;
    Attributes attributes;
    bool operator==(const Placed&) const = default;
};

/// By path, and only for the entries that vary: see History::fixed_entries. The top's path is
/// empty.
using Layout = std::map<std::string, Placed>;

/// `lost`, if given, gets the changes that are missing in whole or in part, in order. Writes to
/// files that have no name are left out of it.
Layout layout_of(const History& history, const DiskState& state,
                 std::vector<Index>* lost = nullptr);

/// These two give what the program saw at a moment, which includes what a failed sync dropped.
Layout seen_layout(const History& history, Index moment);
Contents seen_contents(const History& history, Index node, Index moment);

/// It is the same for layouts with the same files, whatever their times.
std::string hash_of(const Layout& layout);

}  // namespace faultrun::power
