#include "trace/call.hpp"

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>

#include "trace/memory.hpp"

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
    if (syscall->family != sys::Family::spawn) return true;
    if (is("clone")) return (args[0] & CLONE_THREAD) == 0;
    if (is("clone3")) {
        return (peek<std::uint64_t>(caller.tid, args[0]).value_or(0) & CLONE_THREAD) == 0;
    }
    return true;
}

std::uint64_t open_flags(const Call& call) {
    if (call.is("creat")) return O_WRONLY | O_CREAT | O_TRUNC;
    if (call.is("openat2")) return peek<std::uint64_t>(call.caller.tid, call.args[2]).value_or(0);
    return call.flags();
}

}  // namespace faultrun::trace
