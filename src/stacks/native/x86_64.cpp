#ifdef __x86_64__

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include <stdexcept>

#include "stacks/native/machine.hpp"
#include "sys/fd.hpp"

namespace faultrun::stacks::machine {
namespace {

constexpr std::uint16_t syscall_instruction = 0x050f;

}  // namespace

Thread read_thread(pid_t tid) {
    user_regs_struct r{};
    iovec buffer{&r, sizeof r};
    if (::ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &buffer) < 0) {
        sys::throw_errno("cannot read the thread's registers");
    }
    if (buffer.iov_len != sizeof r) throw std::runtime_error("the thread runs 32-bit code");
    return {.registers = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10,
                          r.r11, r.r12, r.r13, r.r14, r.r15, r.rip},
            .pointer = r.fs_base};
}

bool is_own_pthread(Address pthread, Address thread_pointer) {
    // In glibc and musl alike, a pthread_t is the address of the block that %fs points to.
    return pthread == thread_pointer;
}

bool follows_syscall(Address address, Memory& memory) {
    return memory.get<std::uint16_t>(address - sizeof syscall_instruction) == syscall_instruction;
}

std::optional<Registers> leave_signal_trampoline(const Registers& /*registers*/,
                                                 Memory& /*memory*/) {
    return std::nullopt;  // Here the C library's unwind table describes it.
}

std::optional<Registers> leave_leaf(Registers registers, Memory& memory) {
    const auto return_address = memory.get(registers[stack_pointer]);
    if (!return_address) return std::nullopt;
    registers[program_counter] = *return_address;
    registers[stack_pointer] += sizeof(Address);
    return registers;
}

std::optional<Registers> leave_by_frame_pointer(Registers registers, Memory& memory) {
    const auto frame = registers[frame_pointer];
    if (frame < registers[stack_pointer] || frame % sizeof(Address) != 0) return std::nullopt;
    const auto outer_frame = memory.get(frame);
    if (!outer_frame) return std::nullopt;
    registers[frame_pointer] = *outer_frame;
    registers[stack_pointer] = frame + sizeof(Address);
    return leave_leaf(registers, memory);
}

}  // namespace faultrun::stacks::machine

#endif
