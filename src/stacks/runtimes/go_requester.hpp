// Finds the user's line behind a call that a library's goroutine makes.
#pragma once

#include <vector>

#include "stacks/native/address_space.hpp"

namespace faultrun::stacks {

/// Go records no link between a goroutine and the one that it works for. But the worker runs a
/// method, and the other then waits in a method of the same object, and holds the worker's other
/// arguments.
///
/// If `worker` is a goroutine with none of the user's code, and all that so wait for it are at one
/// place, these are the frames of that place, from the user's line outwards.
std::vector<Frame> go_requester_frames(const NativeWalk& worker, ProcessView& process,
                                       Memory& memory);

}  // namespace faultrun::stacks
