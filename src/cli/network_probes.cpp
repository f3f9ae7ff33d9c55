#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <stdexcept>

#include "cli/probes.hpp"
#include "faults/net/loopback.hpp"
#include "faults/net/own_socket.hpp"
#include "faults/net/packet_drop.hpp"
#include "faults/net/stand_ins.hpp"
#include "trace/core/memory.hpp"

namespace faultrun::cli::probes {

namespace {

// A packet on the loopback interface has nearly always arrived when its send returns.
constexpr Duration time_to_arrive = std::chrono::milliseconds(20);

faults::LoopbackPort ipv4_port(int type) {
    const sockaddr_in any{.sin_family = AF_INET};
    auto port = faults::bind_loopback(trace::bytes_of(any), type);
    if (!port) throw std::runtime_error("127.0.0.1 cannot be used, and the network events need it");
    return std::move(*port);
}

faults::StandIn tcp_connection() {
    faults::StandIn pair = faults::connection_like(ipv4_port(SOCK_STREAM).socket);
    if (!pair.for_relay)
        throw std::runtime_error("127.0.0.1 cannot be reached, and the network events need it");
    return pair;
}

bool arrives(const sys::Fd& from, const sys::Fd& to) {
    ::send(from.get(), "x", 1, MSG_NOSIGNAL);
    return faults::poll_events(to, POLLIN, time_to_arrive) != 0;
}

}  // namespace

void dropping_both_ways() {
    const auto [near, far] = tcp_connection();
    faults::reset_on_close(near);
    faults::reset_on_close(far);
    if (faults::drop_both_ways(near, faults::remote_address(near)) && !arrives(near, far) &&
        !arrives(far, near))
        return;
    throw std::runtime_error(
        "TCP_MD5SIG does not work here, so peer-silent relays connections instead, with a note");
}

void dropping_incoming() {
    const auto [near, far] = tcp_connection();
    faults::reset_on_close(far);
    if (faults::drop_incoming(near) && !arrives(far, near)) return;
    throw std::runtime_error(
        "IP_MINTTL does not work here, so peer-silent cannot make a connect hang, nor peer-slow "
        "delay one");
}

void dropping_datagrams() {
    const faults::LoopbackPort near = ipv4_port(SOCK_DGRAM);
    const faults::LoopbackPort far = ipv4_port(SOCK_DGRAM);
    faults::start_connecting(far.socket, near.address);
    if (faults::drop_datagrams(near.socket, {far.address}) && !arrives(far.socket, near.socket))
        return;
    throw std::runtime_error(
        "SO_ATTACH_FILTER does not work here, so peer-silent and peer-down are inconclusive for "
        "UDP");
}

}  // namespace faultrun::cli::probes
