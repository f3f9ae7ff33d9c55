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
    /// Gives the run an error if the disk lacked space at any time.
    void check(Observation& seen) const;

private:
    std::filesystem::path directory_;
    std::uint64_t least_bytes_ = UINT64_MAX;
};

/// Whether the text has the C library's words for a full disk, a quota or a limit on file size.
bool mentions_full_disk(const std::string& text);

}  // namespace faultrun::run
