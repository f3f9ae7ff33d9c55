#include "faults/net/own_socket.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>

#include "trace/core/memory.hpp"
#include "trace/decode/decoder.hpp"

namespace faultrun::faults {

namespace {

std::string ask_address(const sys::Fd& socket, int (*ask)(int, sockaddr*, socklen_t*)) {
    sockaddr_storage address{};
    socklen_t size = sizeof address;
    if (ask(socket.get(), reinterpret_cast<sockaddr*>(&address), &size) < 0) return "";
    return std::string(trace::bytes_of(address).substr(0, size));
}

}  // namespace

FileId socket_id(const sys::Fd& socket) {
    return trace::describe_path(proc::fd_path(::getpid(), socket.get())).id;
}

std::string local_address(const sys::Fd& socket) {
    return ask_address(socket, ::getsockname);
}

std::string remote_address(const sys::Fd& socket) {
    if (tcp_state(socket) != TCP_SYN_SENT) return ask_address(socket, ::getpeername);
    // SO_PEERNAME wants the exact size.
    std::string address = local_address(socket);
    auto size = static_cast<socklen_t>(address.size());
    return ::getsockopt(socket.get(), SOL_SOCKET, SO_PEERNAME, address.data(), &size) == 0 ? address
                                                                                           : "";
}

bool is_listening(const sys::Fd& socket) {
    return get_option(socket, SOL_SOCKET, SO_ACCEPTCONN) == 1;
}

int tcp_state(const sys::Fd& socket) {
    return get_option<tcp_info>(socket, IPPROTO_TCP, TCP_INFO).value_or(tcp_info{}).tcpi_state;
}

int poll_events(const sys::Fd& socket, short events, Duration patience) {
    pollfd entry{socket.get(), events, 0};
    ::poll(&entry, 1, static_cast<int>(patience / std::chrono::milliseconds(1)));
    return entry.revents;
}

int start_connecting(const sys::Fd& socket, std::string_view address) {
    const int flags = ::fcntl(socket.get(), F_GETFL);
    ::fcntl(socket.get(), F_SETFL, flags | O_NONBLOCK);
    const int result = ::connect(socket.get(), reinterpret_cast<const sockaddr*>(address.data()),
                                 static_cast<socklen_t>(address.size()));
    const int error = result < 0 ? errno : 0;
    ::fcntl(socket.get(), F_SETFL, flags);
    return error;
}

void stop_connecting(const sys::Fd& socket) {
    const sockaddr nowhere{AF_UNSPEC};
    start_connecting(socket, trace::bytes_of(nowhere));
    get_option(socket, SOL_SOCKET, SO_ERROR);
}

void reset_on_close(const sys::Fd& socket) {
    set_option(socket, SOL_SOCKET, SO_LINGER, linger{1, 0});
}

void never_linger(const sys::Fd& socket) {
    if (get_option<linger>(socket, SOL_SOCKET, SO_LINGER).value_or(linger{}).l_linger > 0)
        set_option(socket, SOL_SOCKET, SO_LINGER, linger{});
}

}  // namespace faultrun::faults
