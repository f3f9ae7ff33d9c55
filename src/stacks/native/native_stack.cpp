// Follows a thread's return addresses.

#include <fmt/core.h>

#include "stacks/native/address_space.hpp"

namespace faultrun::stacks {
namespace {

using machine::program_counter;
using machine::Registers;
using machine::stack_pointer;

/// For code without unwind tables: generated code, stripped Go, and parts of libc's assembly.
std::optional<Registers> guess_caller(const Registers& registers, bool may_be_leaf,
                                      Address address_bits, ProcessView& process, Memory& memory) {
    if (may_be_leaf) {
        const auto caller = machine::leave_leaf(registers, memory);
        if (caller && process.code_at(((*caller)[program_counter] & address_bits) - 1))
            return caller;
    }
    return machine::leave_by_frame_pointer(registers, memory);
}

/// Go runs C code on the thread's own stack. The frame pointer still leads to the goroutine's.
bool switched_stacks_for_c(const NativeCall& call) {
    return call.in.module && call.in.module->go_table() != nullptr &&
           call.registers[machine::frame_pointer] < call.registers[stack_pointer] &&
           call.in.module->frames_at(call.address - call.in.bias).back().function ==
               "runtime.asmcgocall";
}

}  // namespace

NativeWalk walk_native(const machine::Thread& thread, ProcessView& process, Memory& memory,
                       std::size_t max_depth) {
    NativeWalk walk;
    const auto stop = [&](std::string note) {
        walk.note = std::move(note);
        return std::move(walk);
    };
    Registers registers = thread.registers;
    const Address address_bits = ~thread.signature_bits;
    bool interrupted = !thread.is_in_call;
    bool guessed = false;
    while (walk.calls.size() < max_depth) {
        auto address = registers[program_counter];
        if (!interrupted || machine::follows_syscall(address, memory)) --address;
        const auto code = process.code_at(address);
        // After a call through a bad pointer, the caller is still to be found.
        if (!code && !interrupted) return stop("the stack ends early: it leads outside any code");
        walk.calls.push_back({address, code.value_or(Loaded{}), registers});

        if (const auto context = machine::leave_signal_trampoline(registers, memory)) {
            registers = *context;
            interrupted = true;
            guessed = false;
            continue;
        }
        const UnwindRule* rule = nullptr;
        if (!interrupted && switched_stacks_for_c(walk.calls.back())) {
            if (!walk.released_calls) walk.released_calls = walk.calls.size();
            registers[stack_pointer] = registers[machine::frame_pointer];
        } else if (code && code->module) {
            if (const auto& found = code->module->rule_at(address - code->bias)) rule = &*found;
        }
        walk.calls.back().has_unwind_table = rule != nullptr;
        if (rule && rule->outermost) return walk;
        if (guessed && rule && machine::guesses_stack_pointer) {
            registers[stack_pointer] = find_stack_pointer(*rule, registers, memory);
        }
        guessed = rule == nullptr;
        auto caller = rule ? apply_rule(*rule, registers, memory)
                           : guess_caller(registers, interrupted, address_bits, process, memory);
        if (!caller) {
            return stop(rule ? "the stack ends early: its memory cannot be read"
                             : "the stack may end early: its last function has no unwind table");
        }
        (*caller)[program_counter] &= address_bits;
        interrupted = rule && rule->signal;
        if (!interrupted && (*caller)[program_counter] == 0) return walk;
        if ((*caller)[program_counter] == registers[program_counter] &&
            (*caller)[stack_pointer] == registers[stack_pointer]) {
            return stop("the stack ends early: it leads in a circle");
        }
        registers = *caller;
    }
    return stop(fmt::format("only the innermost {} native calls are shown", max_depth));
}

}  // namespace faultrun::stacks
