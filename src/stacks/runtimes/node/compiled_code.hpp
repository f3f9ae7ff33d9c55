// The machine code that Sparkplug, Maglev and TurboFan make.
#pragma once

#include "stacks/runtimes/node/functions.hpp"

namespace faultrun::stacks::node {

/// A place in compiled code.
struct Compiled {
    Value code = 0;
    Address start = 0;
    std::int64_t offset = 0;
};

/// Has no code unless a compiler made the instruction at `address`.
Compiled find_compiled(const Heap& heap, Address address);

/// Adds the calls that were inlined at that place, innermost first, and then the function's own.
void append_compiled_frames(const Functions& functions, Value shared, const Compiled& place,
                            std::vector<Frame>& frames);

}  // namespace faultrun::stacks::node
