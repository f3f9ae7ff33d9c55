// What sets each kind of fault apart: one row for each.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "model/scenario.hpp"

namespace faultrun::inline model {

struct FaultType {
    std::string_view name;  ///< Empty for the errnos, which go by their own names.
    Effect defaults;
    std::array<std::string_view, 3> options;
    bool event = false;
};

std::span<const FaultType> fault_types();
const FaultType& fault_type(const Effect& effect);

/// What a fault counts when it has neither `call` nor `syscall`.
std::vector<sys::Family> default_families(const Effect& effect);

}  // namespace faultrun::inline model
