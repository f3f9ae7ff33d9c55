// The state of a TCP connection, as the kernel tells it.
#pragma once

#include <cstdint>
#include <optional>

namespace faultrun::run {

struct TcpInfo {
    bool has_ended = false;  ///< The peer can send nothing more, and has all that was sent.
    /// One of the kernel's own timers will send something: a handshake, a lost or a held segment.
    bool is_sending = false;
    std::uint64_t bytes_sent = 0;
    std::uint64_t bytes_received = 0;
    bool spoke_last = false;  ///< As far as the kernel's coarse times show.
};

/// Nothing for any other socket.
std::optional<TcpInfo> tcp_info_of(int fd);

}  // namespace faultrun::run
