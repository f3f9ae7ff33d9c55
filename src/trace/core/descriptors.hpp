// Work on a tracee's descriptors, done from inside it.
#pragma once

#include <optional>
#include <string>

#include "trace/core/remote.hpp"

namespace faultrun::trace {

/// The bytes of the sockaddr that getpeername or getsockname gives, or "" if it fails.
std::string peer_name(Remote& remote, int fd);
std::string own_name(Remote& remote, int fd);

/// An int option at level SOL_SOCKET.
std::optional<int> socket_option(Remote& remote, int fd, int option);

/// Whether the call is getsockopt(SO_ERROR), whose value argument 3 points to.
bool reads_socket_error(const Call& call);

/// What an ioctl such as FIONREAD counts, or 0.
int queued_bytes(Remote& remote, int fd, unsigned long request);

/// What poll says of the descriptor now.
int poll_now(Remote& remote, int fd, short events);

/// Makes `fd` name what `other` does, keeping its close-on-exec flag and its places in epoll lists.
void replace_descriptor(Remote& remote, int fd, int other);

/// Makes edge-triggered epoll report the descriptor again if it is still ready.
void rearm_edges(Remote& remote, int fd);

}  // namespace faultrun::trace
