#include "trace/decode/call.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "sys/lookup.hpp"
#include "trace/core/memory.hpp"

namespace faultrun::trace {

const std::array<int, 5> futex_waits{FUTEX_WAIT, FUTEX_WAIT_BITSET, FUTEX_LOCK_PI, FUTEX_LOCK_PI2,
                                     FUTEX_WAIT_REQUEUE_PI};

std::uint64_t Call::message_flags() const {
    const bool on_socket = syscall->name.starts_with("send") || syscall->name.starts_with("recv");
    return on_socket ? flags() : 0;
}

bool Call::connects() const {
    return syscall->family == sys::Family::connect ||
           (syscall->family == sys::Family::write && (message_flags() & MSG_FASTOPEN) != 0);
}

bool Call::is_typical() const {
    if (syscall->number == SYS_futex)
        return sys::contains(futex_waits, int_arg(1) & FUTEX_CMD_MASK);
    if (syscall->family == sys::Family::sync && is("msync")) return (args[2] & MS_SYNC) != 0;
    return (clone_flags(caller.tid, syscall->number, args) & CLONE_THREAD) == 0;
}

sys::Family Call::family() const {
    if (is_typical()) return syscall->family;
    return syscall->family == sys::Family::spawn ? sys::Family::thread : sys::Family::none;
}

std::uint64_t clone_flags(pid_t tid, int syscall, const Args& args) {
    if (syscall == SYS_clone3) return peek<std::uint64_t>(tid, args[0]).value_or(0);
    return syscall == SYS_clone ? args[0] : 0;
}

bool is_clone(const Call& call) {
    const auto request = static_cast<unsigned>(call.args[1]);
    return (request == FICLONE || request == FICLONERANGE) && call.is("ioctl");
}

std::uint64_t open_flags(const Call& call) {
    if (call.is("creat")) return O_WRONLY | O_CREAT | O_TRUNC;
    if (call.is("openat2")) return peek<std::uint64_t>(call.caller.tid, call.args[2]).value_or(0);
    return call.flags();
}

}  // namespace faultrun::trace
