#ifdef __aarch64__

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <ucontext.h>

#include <algorithm>
#include <csignal>
#include <cstddef>
#include <stdexcept>

#include "stacks/native/machine.hpp"
#include "sys/fd.hpp"

namespace faultrun::stacks::machine {
namespace {

constexpr int link_register = 30;
constexpr std::uint32_t syscall_instruction = 0xd4000001;  // svc #0
constexpr std::uint32_t choose_sigreturn = 0xd2801168;     // mov x8, #139

// Returns how many bytes the kernel's set has, or 0 on failure.
template <class T>
std::size_t read_set(pid_t tid, long set, T& value) {
    iovec buffer{&value, sizeof value};
    return ::ptrace(PTRACE_GETREGSET, tid, set, &buffer) < 0 ? 0 : buffer.iov_len;
}

}  // namespace

Thread read_thread(pid_t tid) {
    user_regs_struct r{};
    const std::size_t size = read_set(tid, NT_PRSTATUS, r);
    if (size == 0) sys::throw_errno("cannot read the thread's registers");
    if (size != sizeof r) throw std::runtime_error("the thread runs 32-bit code");

    Thread thread{};
    std::ranges::copy(r.regs, thread.registers.begin());
    thread.registers[stack_pointer] = r.sp;
    thread.registers[program_counter] = r.pc;
    read_set(tid, NT_ARM_TLS, thread.pointer);
    // For data and for code. A processor without pointer authentication has neither.
    std::array<Address, 2> masks{};
    read_set(tid, NT_ARM_PAC_MASK, masks);
    thread.signature_bits = masks[1];
    return thread;
}

bool is_own_pthread(Address pthread, Address thread_pointer) {
    // The C library's record of the thread ends at the pointer, and its size changes with the
    // version. Another thread's record is at least a stack away.
    constexpr Address largest_record = 4096;
    return thread_pointer - pthread <= largest_record;
}

bool follows_syscall(Address address, Memory& memory) {
    return memory.get<std::uint32_t>(address - sizeof syscall_instruction) == syscall_instruction;
}

std::optional<Registers> leave_signal_trampoline(const Registers& registers, Memory& memory) {
    using Code = std::array<std::uint32_t, 2>;
    if (memory.get<Code>(registers[program_counter]) !=
        Code{choose_sigreturn, syscall_instruction}) {
        return std::nullopt;
    }
    // The context has x0 to x30, sp and pc in a row, as Registers does.
    const Address context = registers[stack_pointer] + sizeof(siginfo_t);
    return memory.get<Registers>(context + offsetof(ucontext_t, uc_mcontext.regs));
}

std::optional<Registers> leave_leaf(Registers registers, Memory& memory) {
    // The function has a frame of its own if that holds its return address.
    if (memory.get(registers[frame_pointer] + sizeof(Address)) == registers[link_register]) {
        return std::nullopt;
    }
    // It has only just pushed the address, as the PLT's first entry does.
    if (memory.get(registers[stack_pointer] + sizeof(Address)) == registers[link_register]) {
        registers[stack_pointer] += 2 * sizeof(Address);
    }
    registers[program_counter] = registers[link_register];
    return registers;
}

std::optional<Registers> leave_by_frame_pointer(Registers registers, Memory& memory) {
    const auto frame = registers[frame_pointer];
    // Go keeps the outer frame's address in the word below its stack pointer.
    if (frame + sizeof(Address) < registers[stack_pointer] || frame % sizeof(Address) != 0) {
        return std::nullopt;
    }
    const auto record = memory.get<std::array<Address, 2>>(frame);
    if (!record) return std::nullopt;
    registers[frame_pointer] = (*record)[0];
    registers[program_counter] = (*record)[1];
    registers[stack_pointer] = frame + sizeof *record;
    return registers;
}

}  // namespace faultrun::stacks::machine

#endif
