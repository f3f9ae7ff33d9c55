// What a fault is doing to a socket's peer.
#pragma once

#include <cstddef>
#include <cstdint>

#include "sys/fd.hpp"
#include "sys/time.hpp"

namespace faultrun::faults {

/// While it lasts, nothing that the real peer does reaches the socket.
struct PeerOutage {
    /// A `late` peer has answered, and the answer is held until an action of World::at is due.
    enum class Kind : std::uint8_t { silent, down, late };

    Kind kind;
    std::size_t fault;
    Time since;                       ///< By World::now.
    const sys::Fd* socket = nullptr;  ///< The fault's own descriptor for it, if it has one.
};

}  // namespace faultrun::faults
