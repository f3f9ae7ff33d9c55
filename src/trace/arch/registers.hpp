// What depends on the processor. registers_x86_64.cpp and registers_arm64.cpp implement it.
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "trace/decode/call.hpp"

#if !defined(__x86_64__) && !defined(__aarch64__)
#error "faultrun's tracer supports x86-64 and arm64 only: a port implements this header"
#endif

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

/// The registers of a stopped thread, as x86-64 shows them: until the thread is back in its own
/// code, they hold the number, arguments and result of its call, and point past the instruction.
class Registers {
public:
#ifdef __aarch64__
    /// Whether a call is known in full only up to its exit stop. In a later stop, one that has
    /// ended has no number, and one that will restart is_rewound(). Nor can the first argument that
    /// a call restarts with be changed.
    static constexpr bool forgets_calls = true;
    /// The thread stands at a call instruction, and is taken to have been woken from that call,
    /// though it may have yet to make it. result() is what such a call usually gives.
    bool is_rewound() const {
        return hidden_.rewound;
    }
    /// What divides the address of every instruction.
    static constexpr std::size_t alignment = 4;
#else
    static constexpr bool forgets_calls = false;
    bool is_rewound() const {
        return false;
    }
    static constexpr std::size_t alignment = 1;
#endif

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
    std::uint64_t ip() const {
        return raw_.*ip_field;
    }
    void set_ip(std::uint64_t ip) {
        raw_.*ip_field = ip;
    }
    std::uint64_t sp() const {
        return raw_.*sp_field;
    }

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
#ifdef __aarch64__
    /// What has no register of its own.
    struct Hidden {
        pid_t tid = 0;  ///< 0 for a 32-bit thread, which is left alone.
        int number = -1;
        long result = 0;
        bool rewound = false;
        /// At an exit stop it costs a look into /proc, so it is read on first use.
        mutable std::optional<std::uint64_t> first_arg;
    } hidden_;
    static constexpr auto ip_field = &user_regs_struct::pc;
    static constexpr auto sp_field = &user_regs_struct::sp;
#else
    static constexpr auto ip_field = &user_regs_struct::rip;
    static constexpr auto sp_field = &user_regs_struct::rsp;
#endif
};

}  // namespace faultrun::trace
