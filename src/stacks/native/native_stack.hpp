// Follows a thread's return addresses.
#pragma once

#include <string>
#include <vector>

#include "stacks/native/address_space.hpp"
#include "stacks/native/machine.hpp"

namespace faultrun::stacks {

struct NativeCall {
    /// Inside the instruction that is under way. For a caller, the next one may be on another line
    /// or, after a call that never returns, in another function.
    Address address = 0;
    Loaded in;
};

struct NativeWalk {
    std::vector<NativeCall> calls;
    /// Empty if the walk reached the thread's first function.
    std::string note;
};

NativeWalk walk_native(const machine::Thread& thread, ProcessView& process, Memory& memory,
                       std::size_t max_depth);

}  // namespace faultrun::stacks
