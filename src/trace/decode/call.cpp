#include "trace/decode/call.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/mman.h>

#include "trace/core/memory.hpp"

namespace faultrun::trace {

std::uint64_t Call::message_flags() const {
    const bool on_socket = syscall->name.starts_with("send") || syscall->name.starts_with("recv");
    return on_socket ? flags() : 0;
}

bool Call::is_typical() const {
    if (syscall->family == sys::Family::wait && is("futex")) {
        const int operation = int_arg(1) & FUTEX_CMD_MASK;
        return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET ||
               operation == FUTEX_LOCK_PI || operation == FUTEX_WAIT_REQUEUE_PI;
    }
    if (syscall->family == sys::Family::sync && is("msync")) return (args[2] & MS_SYNC) != 0;
    if (syscall->family != sys::Family::spawn) return true;
    if (is("clone")) return (args[0] & CLONE_THREAD) == 0;
    if (is("clone3")) {
        return (peek<std::uint64_t>(caller.tid, args[0]).value_or(0) & CLONE_THREAD) == 0;
    }
    return true;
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
