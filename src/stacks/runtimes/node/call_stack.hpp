// The JavaScript calls on a thread's own stack.
#pragma once

#include "stacks/native/machine.hpp"
#include "stacks/runtimes/node/functions.hpp"

namespace faultrun::stacks::node {

struct CallStack {
    /// Innermost first, with the calls that a compiler inlined.
    std::vector<Frame> frames;
    /// The promise that the outermost call will settle, if that is a resumed async function.
    Value promise = 0;
};

CallStack read_call_stack(const Functions& functions, const machine::Thread& thread);

}  // namespace faultrun::stacks::node
