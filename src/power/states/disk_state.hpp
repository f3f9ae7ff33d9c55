// A state of the disk: a moment, and which of the changes that are pending then are lost.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "power/record/record.hpp"

namespace faultrun::power {

/// Between two offsets, a file lacks this write and all its later ones.
struct DataLoss {
    Index write = none;
    std::uint64_t from = 0;
    std::uint64_t to = file_end;
    bool keeps_size = false;  ///< The file has grown all the same, as far as the model allows.
};

/// What is forced is never lost, so any values here give a state that the model allows.
struct DiskState {
    Index moment = 0;
    Index metadata_until = none;  ///< Changes of names, sizes and attributes are lost from here on.
    Index omitted = none;         ///< This one is lost, and the later ones on its names.
    bool loses_all_data = false;
    std::vector<DataLoss> losses;
};

/// The text for the key `state`. It names a change by its kind, its file and a count, so that it
/// finds the same one in a run whose threads came in another order.
std::string pin_of(const Record& record, const DiskState& state);
/// Nothing if this run lacks one of the changes.
std::optional<DiskState> pinned_state(const Record& record, const std::string& pin);

}  // namespace faultrun::power
