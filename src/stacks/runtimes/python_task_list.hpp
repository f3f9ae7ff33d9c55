// Where asyncio lists its tasks, which changed in 3.14.
#pragma once

#include <vector>

#include "stacks/runtimes/python_reader.hpp"

namespace faultrun::stacks {

/// Up to 3.13: the tasks in the WeakSet of asyncio.tasks. `frame` runs code of a module that has
/// imported that one.
std::vector<Address> tasks_in_weak_set(PythonReader& reader, Address frame);

/// From 3.14 on: the tasks in the lists of the interpreter and its threads.
std::vector<Address> tasks_in_lists(PythonReader& reader, Address interpreter, pid_t tid);

}  // namespace faultrun::stacks
