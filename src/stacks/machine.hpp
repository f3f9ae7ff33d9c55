// All that depends on the processor. x86_64.cpp implements it.
#pragma once

#include <sys/types.h>

#include <array>
#include <optional>

#include "stacks/memory.hpp"

namespace faultrun::stacks::machine {

// Registers go by their DWARF numbers.
inline constexpr int stack_pointer = 7;
inline constexpr int program_counter = 16;
using Registers = std::array<Address, 17>;

struct Thread {
    Registers registers;
    /// What pthread_self() gives in the thread. Unlike the thread id, it survives a fork.
    Address self;
};

/// Throws if the thread is not in a ptrace stop, or runs code of another architecture.
Thread read_thread(pid_t tid);

/// Whether the instruction that ends at `address` is a system call.
bool follows_syscall(Address address, Memory& memory);

/// The caller's registers, supposing that the function has put nothing on the stack.
std::optional<Registers> leave_leaf(Registers registers, Memory& memory);

/// The caller's registers, supposing that the function keeps a frame pointer.
std::optional<Registers> leave_by_frame_pointer(Registers registers, Memory& memory);

}  // namespace faultrun::stacks::machine
