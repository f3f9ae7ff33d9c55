// Calls on a socket that the tracer itself has a descriptor for. Addresses are a sockaddr's bytes.
#pragma once

#include <sys/socket.h>

#include <optional>
#include <string>
#include <string_view>

#include "faults/engine/trace_types.hpp"
#include "sys/fd.hpp"

namespace faultrun::faults {

template <class T = int>
std::optional<T> get_option(const sys::Fd& socket, int level, int name) {
    T value{};
    socklen_t size = sizeof value;
    if (::getsockopt(socket.get(), level, name, &value, &size) < 0) return std::nullopt;
    return value;
}

template <class T>
bool set_option(const sys::Fd& socket, int level, int name, const T& value) {
    return ::setsockopt(socket.get(), level, name, &value, sizeof value) == 0;
}

FileId socket_id(const sys::Fd& socket);
std::string local_address(const sys::Fd& socket);
/// Empty if there is none. Unlike getpeername, it answers while a connection is being made.
std::string remote_address(const sys::Fd& socket);
bool is_listening(const sys::Fd& socket);
/// TCP_ESTABLISHED and so on, or 0 for another protocol.
int tcp_state(const sys::Fd& socket);
/// What poll says within `patience`.
int poll_events(const sys::Fd& socket, short events, Duration patience = {});

/// connect(2) as on a non-blocking socket, whichever mode this one has. Returns 0 or an errno.
int start_connecting(const sys::Fd& socket, std::string_view address);
/// Takes back a connection attempt, and leaves no error behind.
void stop_connecting(const sys::Fd& socket);
/// Makes the socket's last close reset its connection.
void reset_on_close(const sys::Fd& socket);
/// Keeps SO_LINGER from holding up the tracer at the socket's last close.
void never_linger(const sys::Fd& socket);

}  // namespace faultrun::faults
