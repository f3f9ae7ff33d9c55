// All that depends on the processor. x86_64.cpp and arm64.cpp implement it.
#pragma once

#include <sys/types.h>

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <vector>

#include "stacks/memory.hpp"

namespace faultrun::stacks::machine {

// Registers go by their DWARF numbers.
#if defined(__x86_64__)
inline constexpr int frame_pointer = 6;
inline constexpr int stack_pointer = 7;
inline constexpr int program_counter = 16;
inline constexpr int first_argument = 5;
inline constexpr std::array preserved_registers{3, 6, 12, 13, 14, 15};
inline constexpr bool guesses_stack_pointer = false;
/// How far above its caller's stack pointer a Go function's arguments begin.
inline constexpr Address go_argument_offset = 0;
/// How many words below its frame pointer a frame of HotSpot's interpreter has its place in the
/// bytecode, and a frame that calls Java has its JavaCallWrapper.
inline constexpr Address hotspot_bytecode_slot = 8;
inline constexpr Address hotspot_call_wrapper_slot = 6;
/// How many low bits of a pointer HotSpot's generational ZGC uses for itself.
constexpr int zgc_colour_bits(Address pointer) {
    return std::min(13 + std::countr_zero(pointer >> 12), 16);
}
#elif defined(__aarch64__)
inline constexpr int frame_pointer = 29;
inline constexpr int stack_pointer = 31;
inline constexpr int program_counter = 32;
inline constexpr int first_argument = 0;
inline constexpr std::array preserved_registers{19, 20, 21, 22, 23, 24, 25, 26, 27, 28};
/// The return address may be anywhere in a frame, so leave_leaf and leave_by_frame_pointer give
/// only the least that the caller's stack pointer can be.
inline constexpr bool guesses_stack_pointer = true;
inline constexpr Address go_argument_offset = 8;
inline constexpr Address hotspot_bytecode_slot = 9;
inline constexpr Address hotspot_call_wrapper_slot = 8;
constexpr int zgc_colour_bits(Address /*pointer*/) {
    return 16;
}
#else
#error "faultrun reads stacks on x86-64 and arm64 only: a port implements this header"
#endif
using Registers = std::array<Address, program_counter + 1>;

/// A native call that is under way.
struct Caller {
    /// Inside the instruction that is under way.
    Address address = 0;
    /// Only the frame pointer, the stack pointer and the preserved registers can be relied on.
    Registers registers{};
    /// False for generated code.
    bool in_file = false;
    bool has_unwind_table = false;
};

struct Thread {
    Registers registers;
    /// Points to the thread's own storage. Unlike the thread id, it survives a fork.
    Address pointer = 0;
    /// The bits of a return address that may hold a signature.
    Address signature_bits = 0;
    /// The program counter is a return address, as in the saved registers of a goroutine.
    bool is_in_call = false;
    /// Innermost first. The unwinder fills this in before it asks a runtime.
    std::vector<Caller> calls{};
};

/// Throws if the thread is not in a ptrace stop, or runs code of another architecture.
Thread read_thread(pid_t tid);

/// Whether pthread_self() gives `pthread` in the thread that has this Thread::pointer.
bool is_own_pthread(Address pthread, Address thread_pointer);

/// Whether the instruction that ends at `address` is a system call.
bool follows_syscall(Address address, Memory& memory);

/// The interrupted code's registers, if these are at a signal's trampoline that has no unwind
/// table.
std::optional<Registers> leave_signal_trampoline(const Registers& registers, Memory& memory);

/// The caller's registers, supposing that the function has put nothing on the stack.
std::optional<Registers> leave_leaf(Registers registers, Memory& memory);

/// The caller's registers, supposing that the function keeps a frame pointer.
std::optional<Registers> leave_by_frame_pointer(Registers registers, Memory& memory);

}  // namespace faultrun::stacks::machine
