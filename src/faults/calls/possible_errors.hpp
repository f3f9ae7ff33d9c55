// Which errnos the kernel can give to which calls. docs/errnos.md has the same as tables.
#pragma once

#include <cstdint>
#include <optional>

#include "faults/engine/trace_types.hpp"

namespace faultrun::faults {

/// Why the kernel would not give an errno.
enum class Obstacle : std::uint8_t {
    call,          ///< The call has no such error.
    descriptor,    ///< It has none on this kind of descriptor.
    never_waits,   ///< The error ends a wait, and this call would not wait.
    always_waits,  ///< The error takes the place of a wait, and this call has no limit on its own.
    invalid,       ///< The call is refused, or is over, before it gets to what could fail.
};

/// Nothing if the stopped call could fail with `error` on `target`, or if that is not known.
std::optional<Obstacle> obstacle_to(int error, const Call& call, const Target* target,
                                    World& world);

}  // namespace faultrun::faults
