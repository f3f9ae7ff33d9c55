#ifdef __x86_64__

#include <sys/ptrace.h>
#include <ucontext.h>

#include <cstddef>

#include "trace/arch/registers.hpp"
#include "trace/core/memory.hpp"

namespace faultrun::trace {

std::optional<Registers> Registers::of(pid_t tid) {
    Registers registers;
    if (::ptrace(PTRACE_GETREGS, tid, nullptr, &registers.raw_) < 0) return std::nullopt;
    return registers;
}

void Registers::store(pid_t tid) const {
    ::ptrace(PTRACE_SETREGS, tid, nullptr, &raw_);
}

int Registers::number() const {
    // A 32-bit program's numbers mean other calls.
    constexpr unsigned native_code_segment = 0x33;
    return raw_.cs == native_code_segment ? static_cast<int>(raw_.orig_rax) : -1;
}

void Registers::set_number(int number) {
    raw_.orig_rax = static_cast<std::uint64_t>(number);
}

Args Registers::args() const {
    return {raw_.rdi, raw_.rsi, raw_.rdx, raw_.r10, raw_.r8, raw_.r9};
}

void Registers::set_args(const Args& args) {
    raw_.rdi = args[0];
    raw_.rsi = args[1];
    raw_.rdx = args[2];
    raw_.r10 = args[3];
    raw_.r8 = args[4];
    raw_.r9 = args[5];
}

long Registers::result() const {
    return static_cast<long>(raw_.rax);
}

void Registers::set_result(long result) {
    raw_.rax = result;
}

void Registers::prepare_call(std::uint64_t instruction, int number, const Args& args) {
    set_number(-1);
    set_ip(instruction);
    set_args(args);
    raw_.rax = number;
}

std::optional<std::uint64_t> Registers::ip_after_handler(pid_t tid) const {
    // The kernel passes the context as the third argument, with or without SA_SIGINFO.
    const std::uint64_t saved = raw_.rdx + offsetof(ucontext_t, uc_mcontext.gregs);
    return peek<std::uint64_t>(tid, saved + REG_RIP * sizeof(greg_t));
}

std::string_view Registers::call_instruction() {
    return "\x0f\x05";
}

std::string_view Registers::breakpoint_instruction() {
    return "\xcc";
}

std::uint64_t Registers::breakpoint_address() const {
    return raw_.rip - breakpoint_instruction().size();
}

}  // namespace faultrun::trace

#endif
