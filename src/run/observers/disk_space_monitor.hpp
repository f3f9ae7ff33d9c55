// A temporary folder that really fills up would pass for a fault of the program's.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "model/observation.hpp"

namespace faultrun::run {

/// Watches the disk beneath a run directory that faultrun chose.
class DiskSpaceMonitor {
public:
    explicit DiskSpaceMonitor(std::filesystem::path directory) : directory_(std::move(directory)) {}

    void sample();
    /// Why the run cannot be judged, if it lacked room at any time.
    std::string shortage(const model::Observation& seen) const;

private:
    std::filesystem::path directory_;
    std::uint64_t least_bytes_ = UINT64_MAX;
};

/// Whether a run's `error` comes from a lack of room, which says nothing about the scenario.
bool lacked_room(const std::string& error);

}  // namespace faultrun::run
