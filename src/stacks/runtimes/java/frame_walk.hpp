// Follows the Java frames of one thread.
#pragma once

#include "model/frame.hpp"
#include "stacks/native/machine.hpp"
#include "stacks/runtimes/java/class_origins.hpp"

namespace faultrun::stacks::java {

/// No frames and no note if the thread is one of the virtual machine's own. For a thread that
/// carries a virtual thread, they are the virtual thread's.
Stack walk_java(const Vm& vm, Heap& heap, ClassOrigins& origins, const machine::Thread& thread,
                std::size_t max_depth);

}  // namespace faultrun::stacks::java
