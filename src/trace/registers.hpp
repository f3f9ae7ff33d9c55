// Everything that depends on the processor. A port implements this header.
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "trace/call.hpp"

namespace faultrun::trace {

/// What a call that a signal interrupted holds as its result until the kernel has decided.
enum Restart : long {
    restart_if_asked = -512,       ///< ERESTARTSYS: EINTR after a handler without SA_RESTART.
    restart_always = -513,         ///< ERESTARTNOINTR
    restart_if_no_handler = -514,  ///< ERESTARTNOHAND
    restart_with_block = -516,     ///< ERESTART_RESTARTBLOCK: goes on as restart_syscall.
};

inline bool is_restart(long result) {
    return result <= restart_if_asked && result >= restart_with_block;
}

/// The registers of a stopped thread.
class Registers {
public:
    /// Nothing if the thread has been killed meanwhile.
    static std::optional<Registers> of(pid_t tid);
    void store(pid_t tid) const;

    /// The call that the thread is entering or leaving, or -1.
    int number() const;
    /// On entry, -1 skips the call. On exit, it tells the kernel that there is nothing to restart.
    void set_number(int number);
    Args args() const;
    void set_args(const Args& args);
    long result() const;
    void set_result(long result);
    std::uint64_t ip() const;
    void set_ip(std::uint64_t ip);
    std::uint64_t sp() const;

    /// Makes the thread's next step the call instruction at `instruction`.
    void prepare_call(std::uint64_t instruction, int number, const Args& args);

    /// On a signal handler's first instruction: where the thread goes on after the handler.
    std::optional<std::uint64_t> ip_after_handler(pid_t tid) const;

    /// The machine code of a system call, and of a breakpoint.
    static std::string_view call_instruction();
    static std::string_view breakpoint_instruction();
    /// After a breakpoint's SIGTRAP: its address.
    std::uint64_t breakpoint_address() const;

private:
    user_regs_struct raw_{};
};

}  // namespace faultrun::trace
