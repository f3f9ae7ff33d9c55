// What faults have done to a socket and its peer.
#pragma once

#include <sys/socket.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "sys/fd.hpp"
#include "sys/time.hpp"

namespace faultrun::faults {

/// The addresses are the bytes of a sockaddr.
struct SocketAddresses {
    std::string own;
    std::string peer;
    std::optional<ucred> credentials;  ///< A Unix peer's.
};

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
