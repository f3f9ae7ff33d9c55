#include "faults/net/stand_ins.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/time.h>

#include <array>
#include <cerrno>

#include "faults/net/loopback.hpp"
#include "faults/net/own_socket.hpp"
#include "trace/core/memory.hpp"

namespace faultrun::faults {

namespace {

constexpr Duration loopback_patience = std::chrono::seconds(2);

template <class T = int>
void copy_options(const sys::Fd& from, const sys::Fd& to, int level,
                  std::initializer_list<int> names) {
    for (const int name : names) {
        if (const auto value = get_option<T>(from, level, name))
            set_option(to, level, name, *value);
    }
}

void copy_settings(const sys::Fd& from, const sys::Fd& to) {
    copy_options<timeval>(from, to, SOL_SOCKET, {SO_RCVTIMEO, SO_SNDTIMEO});
    copy_options<linger>(from, to, SOL_SOCKET, {SO_LINGER});
    copy_options(from, to, SOL_SOCKET, {SO_RCVLOWAT, SO_OOBINLINE, SO_PASSCRED, SO_ZEROCOPY});
    copy_options(from, to, IPPROTO_TCP,
                 {TCP_NODELAY, TCP_CORK, TCP_KEEPIDLE, TCP_KEEPINTVL, TCP_KEEPCNT, TCP_USER_TIMEOUT,
                  TCP_NOTSENT_LOWAT});
    copy_options(from, to, SOL_SOCKET, {SO_KEEPALIVE});
    // The kernel doubles what it is given.
    if (const auto size = get_option(from, SOL_SOCKET, SO_SNDBUF))
        set_option(to, SOL_SOCKET, SO_SNDBUF, *size / 2);
    ::fcntl(to.get(), F_SETFL, ::fcntl(from.get(), F_GETFL));
}

// It gets an abstract name.
sys::Fd named_unix_socket(int type) {
    sys::Fd socket(::socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    const sockaddr unnamed{AF_UNIX};
    if (::bind(socket.get(), &unnamed, sizeof(sa_family_t)) < 0) socket.reset();
    return socket;
}

sys::Fd plain_listener_like(const sys::Fd& real) {
    const std::string address = local_address(real);
    sys::Fd socket;
    if (address_family(address) == AF_UNIX) {
        socket = named_unix_socket(get_option(real, SOL_SOCKET, SO_TYPE).value_or(0));
    } else {
        // A machine without ::1 still has IPv6 sockets, which can carry IPv4.
        sockaddr_in6 mapped{.sin6_family = AF_INET6};
        mapped.sin6_addr.s6_addr16[5] = 0xffff;
        auto port = bind_loopback(address);
        if (!port) port = bind_loopback(trace::bytes_of(mapped));
        if (port) socket = std::move(port->socket);
    }
    if (::listen(socket.get(), SOMAXCONN) < 0) socket.reset();
    return socket;
}

StandIn tcp_pair_like(const sys::Fd& real) {
    const sys::Fd listener = plain_listener_like(real);
    // The program may still be in its own connect, which succeeds once on such a socket.
    StandIn pair{connect_to_listener(local_address(listener), SOCK_STREAM)};
    while (pair.for_program && poll_events(listener, POLLIN, loopback_patience) != 0) {
        pair.for_relay.reset(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
        if (!pair.for_relay) break;
        // The program's data is for the program's peer alone.
        if (remote_address(pair.for_relay) == local_address(pair.for_program)) return pair;
    }
    return {};
}

StandIn unix_pair(int type) {
    std::array<int, 2> ends{-1, -1};
    ::socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data());
    return {sys::Fd(ends[0]), sys::Fd(ends[1])};
}

}  // namespace

StandIn connection_like(const sys::Fd& real) {
    const int type = get_option(real, SOL_SOCKET, SO_TYPE).value_or(0);
    StandIn pair =
        get_option(real, SOL_SOCKET, SO_DOMAIN) == AF_UNIX ? unix_pair(type) : tcp_pair_like(real);
    copy_settings(real, pair.for_program);
    const bool has_stopped_sending = type == SOCK_STREAM && tcp_state(real) != TCP_CLOSE &&
                                     (poll_events(real, 0) & POLLERR) == 0 &&
                                     ::send(real.get(), "", 0, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 &&
                                     errno == EPIPE;
    if (has_stopped_sending) ::shutdown(pair.for_program.get(), SHUT_WR);
    return pair;
}

sys::Fd listener_like(const sys::Fd& real) {
    sys::Fd listener = plain_listener_like(real);
    copy_settings(real, listener);
    return listener;
}

sys::Fd connect_to_listener(const std::string& address, int type) {
    const int family = address_family(address);
    sys::Fd socket = family == AF_UNIX ? named_unix_socket(type)
                                       : sys::Fd(::socket(family, type | SOCK_CLOEXEC, 0));
    const int error = start_connecting(socket, address);
    if (error != 0 && error != EINPROGRESS) socket.reset();
    return socket;
}

}  // namespace faultrun::faults
