// Reads a thread's Python frames out of a CPython interpreter's memory.
#pragma once

#include <optional>

#include "model/frame.hpp"
#include "stacks/memory.hpp"

namespace faultrun::stacks {

/// What an interpreter exports, at the addresses of its file.
struct PythonSymbols {
    /// _PyRuntime, from 3.7 on.
    std::optional<Address> runtime;
    /// Py_Version, from 3.11 on.
    std::optional<Address> version;
    bool at_least_3_10 = false;
};

/// The frames of the stopped thread whose machine::Thread::pointer is `thread`. No frames and no
/// note mean that it runs no Python code. `bias` is what the loader added to the symbols'
/// addresses.
Stack read_python_stack(Memory& memory, const PythonSymbols& symbols, Address bias, Address thread,
                        std::size_t max_depth);

}  // namespace faultrun::stacks
