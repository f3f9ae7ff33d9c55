// arm64's kernel shows a tracer less of a call than x86-64's does, and the rest is made up for
// here.
//
// - x0 holds the first argument on the way in and the result on the way out. The kernel keeps the
//   argument for a restart, in a place that only /proc shows and only a new call writes.
// - Before a signal's or an interrupt's stop, the kernel forgets the call's number. If the call
//   is to restart, it also moves pc back to the instruction and the argument back to x0.
// - x7 is false in the stops at a call's entry and exit, but what is written to it there is
//   dropped.
#ifdef __aarch64__

#include <elf.h>
#include <linux/futex.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <ucontext.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstddef>

#include "trace/arch/registers.hpp"
#include "trace/core/memory.hpp"
#include "trace/core/proc.hpp"

namespace faultrun::trace {

namespace {

using namespace std::string_view_literals;

constexpr std::string_view svc = "\x01\x00\x00\xd4"sv;
constexpr int number_register = 8;

enum class Place : std::uint8_t { entering, leaving, elsewhere };

Place place_of(pid_t tid) {
    __ptrace_syscall_info info{};
    ::ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof info, &info);
    if (info.op == PTRACE_SYSCALL_INFO_NONE) return Place::elsewhere;
    return info.op == PTRACE_SYSCALL_INFO_EXIT ? Place::leaving : Place::entering;
}

// Returns how many bytes the kernel's set has, or 0 on failure.
template <class T>
std::size_t transfer(__ptrace_request request, pid_t tid, long set, T& value) {
    iovec buffer{&value, sizeof value};
    return ::ptrace(request, tid, set, &buffer) < 0 ? 0 : buffer.iov_len;
}

// The kernel does not show how a rewound call would meet a handler, but each call has its habit.
// Never restart_with_block: that would resume an older call if this one had yet to begin.
long usual_restart(int number, const Args& args) {
    switch (number) {
        case SYS_ppoll:
        case SYS_pselect6:
        case SYS_rt_sigsuspend:
        case SYS_nanosleep:
        case SYS_clock_nanosleep:
        case SYS_msgrcv:
        case SYS_msgsnd:
        case SYS_io_pgetevents:
        case SYS_restart_syscall: return restart_if_no_handler;
        case SYS_clone:
        case SYS_clone3:
        case SYS_execve:
        case SYS_execveat: return restart_always;
        case SYS_futex: {
            const auto command = static_cast<int>(args[1]) & FUTEX_CMD_MASK;
            const bool waits = command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;
            return waits ? restart_if_asked : restart_always;
        }
        default: return restart_if_asked;
    }
}

}  // namespace

std::optional<Registers> Registers::of(pid_t tid) {
    Registers registers;
    user_regs_struct& raw = registers.raw_;
    Hidden& call = registers.hidden_;
    const std::size_t size = transfer(PTRACE_GETREGSET, tid, NT_PRSTATUS, raw);
    if (size == 0) return std::nullopt;
    // A 32-bit program has other registers, and its numbers mean other calls.
    if (size != sizeof raw) return Registers{};
    if (transfer(PTRACE_GETREGSET, tid, NT_ARM_SYSTEM_CALL, call.number) == 0) return std::nullopt;

    call.tid = tid;
    call.result = static_cast<long>(raw.regs[0]);
    const Place place = place_of(tid);
    if (place != Place::leaving || call.number < 0) call.first_arg = raw.regs[0];
    if (place == Place::entering) call.result = -ENOSYS;
    if (place == Place::elsewhere && call.number < 0 &&
        peek_bytes(tid, raw.pc, svc.size()) == svc) {
        raw.pc += svc.size();
        call.number = static_cast<int>(raw.regs[number_register]);
        call.result = usual_restart(call.number, registers.args());
        call.rewound = true;
    }
    return registers;
}

void Registers::store(pid_t tid) const {
    if (hidden_.tid == 0) return;
    const Place place = place_of(tid);
    int number = hidden_.number;
    const bool restarts = number >= 0 && is_restart(hidden_.result);
    user_regs_struct raw = raw_;
    raw.regs[0] = hidden_.result;
    if (place == Place::entering && number >= 0) {
        raw.regs[0] = args()[0];
    } else if (restarts) {
        raw.regs[number_register] = number;
        if (place == Place::elsewhere) {
            raw.regs[0] = args()[0];
            raw.pc -= svc.size();
        }
    }
    transfer(PTRACE_SETREGSET, tid, NT_PRSTATUS, raw);
    if (place != Place::elsewhere) transfer(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL, number);
}

int Registers::number() const {
    return hidden_.number;
}

void Registers::set_number(int number) {
    hidden_.number = number;
}

Args Registers::args() const {
    if (!hidden_.first_arg) {
        const auto call = proc::sleeping_in(hidden_.tid);
        hidden_.first_arg = call ? call->args[0] : 0;
    }
    return {*hidden_.first_arg, raw_.regs[1], raw_.regs[2],
            raw_.regs[3],       raw_.regs[4], raw_.regs[5]};
}

void Registers::set_args(const Args& args) {
    hidden_.first_arg = args[0];
    std::ranges::copy(args, raw_.regs);
}

long Registers::result() const {
    return hidden_.result;
}

void Registers::set_result(long result) {
    hidden_.result = result;
}

void Registers::prepare_call(std::uint64_t instruction, int number, const Args& args) {
    set_number(-1);
    set_ip(instruction);
    set_args(args);
    set_result(static_cast<long>(args[0]));
    raw_.regs[number_register] = number;
    // Just after an indirect branch, guarded code may go on only at a landing pad.
    constexpr std::uint64_t branch_type = 0xc00;
    raw_.pstate &= ~branch_type;
}

std::optional<std::uint64_t> Registers::ip_after_handler(pid_t tid) const {
    // Only with SA_SIGINFO does a register point to the context.
    const std::uint64_t context = raw_.sp + sizeof(siginfo_t);
    return peek<std::uint64_t>(tid, context + offsetof(ucontext_t, uc_mcontext.pc));
}

std::string_view Registers::call_instruction() {
    return svc;
}

std::string_view Registers::breakpoint_instruction() {
    return "\x00\x00\x20\xd4"sv;
}

std::uint64_t Registers::breakpoint_address() const {
    return raw_.pc;
}

}  // namespace faultrun::trace

#endif
