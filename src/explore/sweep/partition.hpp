// One machine's share of the work.
#pragma once

#include <cstddef>
#include <cstdint>

namespace faultrun::explore {

/// Share `index` of `count`, from 1.
struct Partition {
    std::size_t index = 1;
    std::size_t count = 1;

    bool holds(std::uint64_t number) const { return number % count == index - 1; }
};

}  // namespace faultrun::explore
