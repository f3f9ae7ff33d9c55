// Work on a tracee's descriptors, done from inside it.
#pragma once

#include <sys/socket.h>
#include <sys/syscall.h>

#include <optional>
#include <string>

#include "trace/core/remote.hpp"

namespace faultrun::trace {

/// The bytes of the sockaddr that getpeername or getsockname gives, or "" if it fails.
std::string peer_name(Remote& remote, int fd);
std::string own_name(Remote& remote, int fd);

/// What getsockopt gives, or nothing if it fails.
template <class T = int>
std::optional<T> socket_option(Remote& remote, int fd, int option, int level = SOL_SOCKET) {
    const std::uint64_t value = remote.put(T{});
    const std::uint64_t size = remote.put(socklen_t{sizeof(T)});
    if (remote.call(SYS_getsockopt, fd, level, option, value, size) < 0) return std::nullopt;
    return remote.get<T>(value);
}

/// Whether the call is getsockopt(SO_ERROR), whose value argument 3 points to.
bool reads_socket_error(const Call& call);

/// What an ioctl such as FIONREAD counts, or 0.
int queued_bytes(Remote& remote, int fd, unsigned long request);

/// What poll says of the descriptor now.
int poll_now(Remote& remote, int fd, short events);

/// connect(2) as on a non-blocking socket, whichever mode this one has.
long connect_now(Remote& remote, int fd, std::uint64_t address, std::uint64_t size);

/// Makes `fd` name what `other` does, keeping its close-on-exec flag and its places in epoll lists.
void replace_descriptor(Remote& remote, int fd, int other);

/// Takes the file that `fd` names off the process's epoll lists, as its last close would.
void leave_epoll_lists(Remote& remote, int fd);

/// Makes edge-triggered epoll report the descriptor again if it is still ready.
void rearm_edges(Remote& remote, int fd);

}  // namespace faultrun::trace
