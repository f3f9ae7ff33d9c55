// What a fault is doing to a socket's peer.
#pragma once

#include <cstddef>
#include <cstdint>

#include "sys/time.hpp"

namespace faultrun::faults {

/// While it lasts, nothing that the real peer does reaches the socket.
struct PeerOutage {
    enum class Kind : std::uint8_t { silent, down };

    Kind kind;
    std::size_t fault;
    Time since;  ///< By World::now.
};

}  // namespace faultrun::faults
