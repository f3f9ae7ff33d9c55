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
    /// Keeps only the addresses from `from` up to `to`, which must overlap the region.
    void clip(std::uint64_t from, std::uint64_t to);
};

/// The number that a field of a file in /proc starts with, or 0.
std::uint64_t leading_number(std::string_view text, int base = 10);

std::vector<Region> parse_maps(std::string_view text);

}  // namespace faultrun::sys
