#include "faults/net/connection_ends.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "faults/net/loopback.hpp"
#include "faults/net/tcp_end.hpp"
#include "trace/core/descriptors.hpp"

namespace faultrun::faults {

namespace {

void discard_unread(Remote& remote, int fd) {
    constexpr std::size_t size = 65536;
    const std::uint64_t room = remote.put_bytes(std::string(size, '\0'));
    while (remote.call(SYS_recvfrom, fd, room, size, MSG_DONTWAIT, 0, 0) > 0) {
    }
}

}  // namespace

bool is_connection(Remote& remote, int fd) {
    const int family = address_family(trace::peer_name(remote, fd));
    if (family == AF_UNIX) return trace::socket_option(remote, fd, SO_TYPE) != SOCK_DGRAM;
    const int protocol = trace::socket_option(remote, fd, SO_PROTOCOL).value_or(0);
    // Go's listeners, and so the connections that they accept, use Multipath TCP.
    return (family == AF_INET || family == AF_INET6) &&
           (protocol == IPPROTO_TCP || protocol == IPPROTO_MPTCP);
}

std::vector<int> ConnectionEnds::watched_calls() {
    std::vector<int> calls = trace::syscalls_of({Family::read, Family::write},
                                                {"getsockopt", "getsockname", "getpeername"});
    for (const sys::Syscall& syscall : sys::syscalls()) {
        if (syscall.waits != sys::Waits::none) calls.push_back(syscall.number);
    }
    return calls;
}

void ConnectionEnds::end(pid_t pid, const Target& socket, ConnectionEnd how) {
    // The socket is about to lose its addresses.
    socket.peer.capture();
    socket.local.capture();
    context_.world.in_process(pid, [this, socket, how](Remote& remote) {
        if (!has(socket.id) && is_connection(remote, socket.fd)) end_in(remote, socket, how);
    });
}

void ConnectionEnds::end_in(Remote& remote, const Target& socket, ConnectionEnd how) {
    const std::string peer = trace::peer_name(remote, socket.fd);
    names_.add(socket.id, {trace::own_name(remote, socket.fd), peer});
    ended_(socket);
    context_.host.caused_signal(SIGPIPE);
    context_.world.cut_transfers(socket.id);
    const bool resets = how != ConnectionEnd::close;
    const bool keeps_data = how == ConnectionEnd::close || how == ConnectionEnd::reset;
    const bool is_reported = how == ConnectionEnd::reset_reported;
    if (address_family(peer) == AF_UNIX) {
        unix_.end(remote, socket, resets && !is_reported);
        if (!keeps_data) discard_unread(remote, socket.fd);
        if (resets && trace::socket_option(remote, socket.fd, SO_TYPE) != SOCK_STREAM) {
            context_.host.notice(
                "a SOCK_SEQPACKET connection was reset as a stream is: a real one reports "
                "ECONNRESET to a send too, and before the messages that are queued");
        }
        return;
    }
    if (!end_tcp_connection(remote, socket.fd, resets, keeps_data) && keeps_data) {
        context_.host.notice("the connection to " + *socket.peer +
                             " cannot reach faultrun's loopback interface, so it was reset in "
                             "place and its unread data was dropped");
    }
    if (is_reported) trace::socket_option(remote, socket.fd, SO_ERROR);
}

const Target* ConnectionEnds::ended_socket(const Call& call) const {
    if (empty() || call.syscall->fd == sys::no_arg) return nullptr;
    const auto found =
        std::ranges::find_if(*call.targets, [&](const Target& target) { return has(target.id); });
    return found == call.targets->end() ? nullptr : &*found;
}

Decision ConnectionEnds::govern(const Call& call) {
    Decision decision = unix_.govern(call);
    names_.call_started(call);
    decision.wants_result = decision.wants_result || ended_socket(call) != nullptr;
    return decision;
}

Amended ConnectionEnds::amend(const Call& call, long result) {
    result = unix_.amend(call, result);
    names_.call_returned(call, result);
    const Target* socket = ended_socket(call);
    const bool at_end = result == 0 && call.syscall->family == Family::read;
    if (socket == nullptr || (result != -EPIPE && result != -ECONNRESET && !at_end))
        return {result};
    return {result, socket, result_of(call, result)};
}

}  // namespace faultrun::faults
