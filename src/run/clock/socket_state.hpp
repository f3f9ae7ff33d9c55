// The sockets that a process holds, as the kernel and the faults know them.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "run/clock/tcp_info.hpp"
#include "run/observers/observer.hpp"

namespace faultrun::run {

/// For a socket that goes through the relay, it is that of the connection to the real peer.
struct SocketState {
    pid_t holder = 0;
    int fd = -1;
    std::optional<faults::PeerOutage> outage;
    bool is_relayed = false;
    int family = 0;  ///< 0 if the socket is out of reach.
    int type = 0;
    bool listens = false;
    std::string local;
    std::string peer;
    pid_t peer_process = 0;  ///< For a Unix socket: who made its other end.
    std::optional<TcpInfo> tcp;

    bool is_silenced() const { return outage && outage->kind == faults::PeerOutage::Kind::silent; }
    /// Whether what `other` sends comes to this socket, or waits for it to accept.
    bool is_peer_of(const SocketState& other) const;
};

/// The thread need not be stopped.
SocketState socket_state(const LaunchContext& context, pid_t pid, int fd, trace::FileId id);

/// Passes on a descriptor of the tracer's for the program's own socket, if one can be had. To keep
/// one would change what the program's `close` does.
void with_socket(const SocketState& state, trace::FileId id,
                 const std::function<void(const sys::Fd&)>& use);

bool is_on_loopback(const std::string& address);

}  // namespace faultrun::run
