// The test that a process is running. pytest keeps its name in the environment, so its threads and
// children have it too.
#pragma once

#include <sys/types.h>

#include <string>

#include "stacks/native/address_space.hpp"

namespace faultrun::stacks {

/// As in "tests/test_store.py::test_save", or empty. `interpreted` has the frames of the thread's
/// language, if any.
std::string current_test(pid_t tid, const Stack& interpreted, const NativeWalk& walk,
                         Memory& memory);

}  // namespace faultrun::stacks
