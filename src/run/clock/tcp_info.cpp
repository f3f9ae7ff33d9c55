#include "run/clock/tcp_info.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <array>
#include <cstddef>

#include "faults/net/own_socket.hpp"

namespace faultrun::run {

namespace {

// glibc's tcp_info stops short of the kernel's, whose header cannot be used beside glibc's.
struct LongTcpInfo {
    std::uint8_t state, congestion_state, retransmits;
    std::array<std::uint8_t, 21> unused_1;
    std::uint32_t unacked;
    std::array<std::uint32_t, 4> unused_2;
    std::uint32_t last_data_sent, last_ack_sent, last_data_received, last_ack_received;
    std::array<std::uint32_t, 15> unused_3;
    std::uint64_t bytes_acknowledged, bytes_received;
    std::array<std::uint32_t, 2> unused_4;
    std::uint32_t unsent_bytes;
    std::array<std::uint32_t, 13> unused_5;
    std::uint64_t bytes_sent, bytes_resent;
    std::array<std::uint32_t, 3> unused_6;
    std::uint32_t peers_window;
};
static_assert(offsetof(LongTcpInfo, last_data_received) == offsetof(tcp_info, tcpi_last_data_recv));

}  // namespace

std::optional<TcpInfo> tcp_info_of(const sys::Fd& socket) {
    const auto info = faults::get_option<LongTcpInfo>(socket, IPPROTO_TCP, TCP_INFO);
    if (!info || info->state == TCP_LISTEN) return std::nullopt;
    const bool is_closed = info->state == TCP_CLOSE;
    const bool is_connecting = info->state == TCP_SYN_SENT;
    const bool has_heard_all = info->state == TCP_CLOSE_WAIT || info->state == TCP_LAST_ACK;
    const bool is_sending = is_connecting || (info->unacked > 0 && info->retransmits > 0) ||
                            (info->unsent_bytes > 0 && info->peers_window > 0);
    const std::chrono::milliseconds unheard(
        std::min(info->last_data_received, info->last_ack_received));
    return TcpInfo{
        .is_connecting = is_connecting,
        .is_closed = is_closed,
        .has_ended = is_closed || (has_heard_all && info->unsent_bytes == 0),
        .has_undelivered_data = info->unacked > 0 || info->unsent_bytes > 0,
        .is_sending = !is_closed && is_sending,
        .spoke_last = info->unacked > 0 || info->last_data_sent < info->last_data_received,
        .bytes_sent = info->bytes_sent - info->bytes_resent,
        .bytes_acknowledged = info->bytes_acknowledged,
        .bytes_received = info->bytes_received,
        .since_last_heard = unheard};
}

}  // namespace faultrun::run
