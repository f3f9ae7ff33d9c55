// Finds asyncio's tasks, and follows each one's chain of awaiting coroutines.
#pragma once

#include <vector>

#include "stacks/runtimes/python_reader.hpp"

namespace faultrun::stacks {

/// The suspended tasks of the event loop that a thread runs, in the order of their files and
/// lines. `thread` is its machine::Thread::pointer. All of the process's threads must be stopped.
std::vector<Stack> asyncio_tasks(PythonReader reader, pid_t tid, Address thread);

}  // namespace faultrun::stacks
