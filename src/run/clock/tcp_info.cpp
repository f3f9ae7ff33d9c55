#include "run/clock/tcp_info.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <cstddef>

namespace faultrun::run {

namespace {

// glibc's tcp_info stops short of the kernel's, whose header cannot be used beside glibc's.
struct LongTcpInfo {
    std::uint8_t state, congestion_state, retransmits, probes, backoff;
    std::array<std::uint8_t, 19> unused_1;
    std::uint32_t unacked;
    std::array<std::uint32_t, 4> unused_2;
    std::uint32_t last_data_sent, last_ack_sent, last_data_received;
    std::array<std::uint32_t, 18> unused_3;
    std::uint64_t bytes_received;
    std::array<std::uint32_t, 2> unused_4;
    std::uint32_t unsent_bytes;
    std::array<std::uint32_t, 13> unused_5;
    std::uint64_t bytes_sent, bytes_resent;
    std::array<std::uint32_t, 3> unused_6;
    std::uint32_t peers_window;
};
static_assert(offsetof(LongTcpInfo, last_data_received) == offsetof(tcp_info, tcpi_last_data_recv));

}  // namespace

std::optional<TcpInfo> tcp_info_of(int fd) {
    LongTcpInfo info{};
    socklen_t size = sizeof info;
    if (::getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) < 0) return std::nullopt;
    const bool is_closed = info.state == TCP_CLOSE;
    const bool has_heard_all = info.state == TCP_CLOSE_WAIT || info.state == TCP_LAST_ACK;
    const bool is_sending = info.state == TCP_SYN_SENT ||
                            (info.unacked > 0 && info.retransmits > 0) ||
                            (info.unsent_bytes > 0 && info.peers_window > 0);
    return TcpInfo{.has_ended = is_closed || (has_heard_all && info.unsent_bytes == 0),
                   .is_sending = !is_closed && is_sending,
                   .bytes_sent = info.bytes_sent - info.bytes_resent,
                   .bytes_received = info.bytes_received,
                   .spoke_last = info.unacked > 0 || info.last_data_sent < info.last_data_received};
}

}  // namespace faultrun::run
