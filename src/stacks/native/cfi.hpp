// Call frame information: how to get from a function's registers to its caller's.
//
// libdw decodes the tables, and the rules are applied here. libdwfl's own unwinder decodes them
// anew at each step, and ties what it has read to one process.
#pragma once

#include <elfutils/libdw.h>

#include <optional>
#include <utility>
#include <vector>

#include "stacks/native/machine.hpp"

namespace faultrun::stacks {

using Expression = std::vector<Dwarf_Op>;

/// What holds at one address.
struct UnwindRule {
    Expression frame_address;
    /// Where the caller's registers are. The others keep their values.
    std::vector<std::pair<int, Expression>> saved;
    int return_register = 0;
    /// A thread's first function, which has no caller.
    bool outermost = false;
    /// A signal's trampoline: the "caller" was interrupted and made no call.
    bool signal = false;
};

/// Nothing if `table` is null or does not cover `address`.
std::optional<UnwindRule> find_rule(Dwarf_CFI* table, Address address);

/// The caller's registers, or nothing if they cannot be read.
std::optional<machine::Registers> apply_rule(const UnwindRule& rule,
                                             const machine::Registers& registers, Memory& memory);

/// The stack pointer of a function whose callee has left it too low. If the function keeps a frame
/// pointer, that shows by how much.
Address find_stack_pointer(const UnwindRule& rule, const machine::Registers& registers,
                           Memory& memory);

}  // namespace faultrun::stacks
