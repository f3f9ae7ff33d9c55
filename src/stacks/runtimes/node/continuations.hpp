// Finds the code that waits for the result of a request.
#pragma once

#include "stacks/runtimes/node/functions.hpp"

namespace faultrun::stacks::node {

/// The code that will run when `source` is done, soonest first: a callback at its first line, and
/// an async function at its `await`. `source` is a promise, or the object of a request or a handle.
std::vector<Frame> waiting_for(const Functions& functions, Value source);

/// If the function is V8's own that resumes an async function: the promise of that one. Else 0.
Value promise_of_resumed(const Heap& heap, Value function);

bool has_own_frame(const std::vector<Frame>& frames);

}  // namespace faultrun::stacks::node
