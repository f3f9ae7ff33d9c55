#include "faults/net/tcp_end.hpp"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <thread>

#include "faults/engine/trace_types.hpp"
#include "faults/net/loopback.hpp"
#include "sys/time.hpp"
#include "trace/core/descriptors.hpp"

namespace faultrun::faults {

namespace {

// Loopback traffic has nearly always arrived when the call that sent it returns.
template <class Condition>
bool eventually(const Condition& condition) {
    const Time deadline = Clock::now() + std::chrono::seconds(1);
    while (!condition()) {
        if (Clock::now() > deadline) return false;
        std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    return true;
}

std::string take_unread(Remote& remote, int fd) {
    const int size = trace::queued_bytes(remote, fd, FIONREAD);
    if (size <= 0) return "";
    const std::uint64_t buffer = remote.put_bytes(std::string(size, '\0'));
    const long count = remote.call(SYS_recvfrom, fd, buffer, size, MSG_DONTWAIT, 0, 0);
    return trace::peek_bytes(remote.tid(), buffer, std::max(count, 0L));
}

bool has_stopped_sending(Remote& remote, int fd) {
    const auto info = trace::socket_option<tcp_info>(remote, fd, TCP_INFO, IPPROTO_TCP);
    const int state = info ? info->tcpi_state : 0;
    return state != TCP_ESTABLISHED && state != TCP_CLOSE_WAIT;
}

void disconnect(Remote& remote, int fd) {
    remote.call(SYS_connect, fd, remote.put(sockaddr{AF_UNSPEC}), sizeof(sockaddr));
}

// Returns the tracer's end of the new connection.
sys::Fd connect_to(Remote& remote, int fd, const LoopbackPort& port) {
    const std::uint64_t address = remote.put_bytes(port.address);
    const bool connected = eventually([&] {
        const long result = trace::connect_now(remote, fd, address, port.address.size());
        return result != -EINPROGRESS && result != -EALREADY;
    });

    sys::Fd end;
    if (!connected || trace::peer_name(remote, fd).empty()) return end;
    const std::string expected = trace::own_name(remote, fd);
    eventually([&] {
        std::string caller(expected.size(), '\0');
        auto size = static_cast<socklen_t>(caller.size());
        end.reset(::accept4(port.socket.get(), reinterpret_cast<sockaddr*>(caller.data()), &size,
                            SOCK_CLOEXEC | SOCK_NONBLOCK));
        if (caller != expected) end.reset();  // The program's data is for the program alone.
        return static_cast<bool>(end);
    });
    return end;
}

// What does not fit the socket's buffer is, after a reset, data that never arrived.
void hand_back(const sys::Fd& end, std::string_view data) {
    eventually([&] {
        const auto sent =
            data.empty() ? 0 : ::send(end.get(), data.data(), data.size(), MSG_NOSIGNAL);
        data.remove_prefix(std::max<ssize_t>(sent, 0));
        int unsent = 0;
        return data.empty() && ::ioctl(end.get(), SIOCOUTQNSD, &unsent) == 0 && unsent == 0;
    });
}

}  // namespace

bool end_tcp_connection(Remote& remote, int fd, bool reset, bool keeps_unread) {
    const auto port = bind_loopback(trace::own_name(remote, fd));
    const bool half_closed = has_stopped_sending(remote, fd);
    const std::string unread = keeps_unread ? take_unread(remote, fd) : "";
    // So that the real peer reads the end of the stream, not an error.
    if (!reset) remote.call(SYS_shutdown, fd, SHUT_WR);
    disconnect(remote, fd);

    sys::Fd end;
    if (port && ::listen(port->socket.get(), 4) == 0) {
        trace::socket_option(remote, fd, SO_ERROR);
        end = connect_to(remote, fd, *port);
    }
    if (!end) {
        disconnect(remote, fd);
        remote.call(SYS_shutdown, fd, SHUT_RDWR);
        return false;
    }
    if (half_closed) remote.call(SYS_shutdown, fd, SHUT_WR);
    hand_back(end, unread);
    const linger abortive{1, 0};
    if (reset) ::setsockopt(end.get(), SOL_SOCKET, SO_LINGER, &abortive, sizeof abortive);
    end.reset();
    eventually([&] { return trace::poll_now(remote, fd, POLLRDHUP) != 0; });
    return true;
}

}  // namespace faultrun::faults
