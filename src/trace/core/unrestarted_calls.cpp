#include "trace/core/unrestarted_calls.hpp"

#include <sys/socket.h>
#include <sys/syscall.h>

#include <climits>

#include "trace/arch/registers.hpp"
#include "trace/core/timeouts.hpp"

namespace faultrun::trace {

std::vector<Watch> fragile_calls() {
    const Condition large{2, Condition::Test::exceeds, PIPE_BUF};
    const auto waits_for_all = [](sys::Arg flags) {
        return Condition{flags, Condition::Test::has_bits, MSG_WAITALL};
    };
    std::vector<Watch> watches = timed_waits();
    watches.insert(watches.end(), {{.syscall = SYS_write, .only_if = large},
                                   {.syscall = SYS_sendto, .only_if = large},
                                   {.syscall = SYS_writev},
                                   {.syscall = SYS_sendmsg},
                                   {.syscall = SYS_recvfrom, .only_if = waits_for_all(3)},
                                   {.syscall = SYS_recvmsg, .only_if = waits_for_all(2)}});
    return watches;
}

std::vector<Watch> socket_waits() {
    // On any descriptor, since dup and accept pass the timeout on.
    return {{SYS_read},     {SYS_readv},  {SYS_recvfrom}, {SYS_recvmsg},
            {SYS_recvmmsg}, {SYS_write},  {SYS_sendto},   {SYS_sendmmsg},
            {SYS_sendfile}, {SYS_accept}, {SYS_accept4},  {SYS_connect}};
}

bool sets_socket_timeout(const Call& call) {
    return call.syscall->number == SYS_setsockopt && call.int_arg(1) == SOL_SOCKET &&
           (call.int_arg(2) == SO_RCVTIMEO || call.int_arg(2) == SO_SNDTIMEO);
}

std::vector<Watch> unrecoverable_calls() {
    if (!Registers::forgets_calls) return {};
    std::vector<Watch> watches = fragile_calls();
    for (const std::uint64_t option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
        watches.push_back({.syscall = SYS_setsockopt,
                           .only_if = Condition{2, Condition::Test::int_equals, option}});
    }
    return watches;
}

}  // namespace faultrun::trace
