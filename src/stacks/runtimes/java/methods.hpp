// Names a call as Java's own stack traces do.
#pragma once

#include "model/frame.hpp"
#include "stacks/runtimes/java/class_origins.hpp"
#include "stacks/runtimes/java/code_cache.hpp"

namespace faultrun::stacks::java {

/// As in "com.acme.Store.save", in "com/acme/Store.java".
Frame frame_of(const Vm& vm, const Activation& call, ClassOrigins& origins);

/// Whether stack traces leave it out, as they do the classes behind lambdas and method handles.
bool is_hidden(const Vm& vm, Address method);

}  // namespace faultrun::stacks::java
