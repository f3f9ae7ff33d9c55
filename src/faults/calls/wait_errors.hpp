// The failures of the calls in the family `wait`.
#pragma once

#include <optional>

#include "faults/calls/possible_errors.hpp"
#include "trace/decode/call.hpp"

namespace faultrun::faults {

std::optional<Obstacle> obstacle_to_wait(int error, const trace::Call& call);

/// Stores in the caller's memory what the kernel does when the call fails as soon as it has begun.
/// No time has passed, so a timeout that the kernel counts down in place is right as it is.
void write_back_after_wait(int error, const trace::Call& call);

}  // namespace faultrun::faults
