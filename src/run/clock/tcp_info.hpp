// The state of a TCP connection, as the kernel tells it.
#pragma once

#include <cstdint>
#include <optional>

#include "sys/fd.hpp"
#include "sys/time.hpp"

namespace faultrun::run {

struct TcpInfo {
    bool is_connecting = false;
    bool is_closed = false;
    bool has_ended = false;  ///< The peer can send nothing more, and has all that was sent.
    bool has_undelivered_data = false;
    /// One of the kernel's own timers will send something: a handshake, a lost or a held segment.
    bool is_sending = false;
    bool spoke_last = false;  ///< As far as the kernel's coarse times show.
    std::uint64_t bytes_sent = 0;
    std::uint64_t bytes_acknowledged = 0;
    std::uint64_t bytes_received = 0;
    Duration since_last_heard{};  ///< In real time.
};

/// Nothing for a listener, and for any other protocol.
std::optional<TcpInfo> tcp_info_of(const sys::Fd& socket);

}  // namespace faultrun::run
