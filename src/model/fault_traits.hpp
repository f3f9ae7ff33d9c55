// What sets each kind of fault apart: one row for each.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/scenario.hpp"

namespace faultrun::inline model {

struct FaultType {
    std::string_view name;  ///< Empty for the errnos, which go by their own names.
    Effect defaults;
    /// The keys that only some faults take.
    std::vector<std::string_view> options;
    /// A key that must be given, and the hint for when it is missing.
    std::string_view required;
    std::string_view required_hint;
    /// The calls that it counts when it has neither `call` nor `syscall`.
    std::vector<sys::Family> families{sys::Family::read, sys::Family::write};
    std::optional<Kind> target;  ///< Empty if it can happen to anything.
    bool event = false;
    bool can_end = true;
    bool needs_transfer = false;  ///< It applies only to calls that move bytes.
};

std::span<const FaultType> fault_types();
const FaultType& fault_type(const Effect& effect);

/// The names of the faults that take this key as an option.
std::vector<std::string> faults_with_option(std::string_view key);

/// FaultType::families, except that an errno counts the calls that usually give it.
std::vector<sys::Family> default_families(const Effect& effect);

/// The fault that has this effect and no other keys. Code that builds a fault starts from it.
Fault default_fault(const Effect& effect);

}  // namespace faultrun::inline model
