// The text of /proc/PID/maps.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace faultrun::sys {

struct Region {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    bool writable = false;
    bool executable = false;
    bool shared = false;
    std::uint64_t offset = 0;
    std::uint64_t inode = 0;
    std::string path;  ///< Ends in " (deleted)" if the file has lost its name.
    bool readable = false;
    std::uint64_t device = 0;

    /// As PROT_* bits.
    int protection() const;
};

std::vector<Region> parse_maps(std::string_view text);

}  // namespace faultrun::sys
