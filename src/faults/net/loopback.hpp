// A port of the tracer's own, on the loopback interface.
#pragma once

#include <sys/socket.h>

#include <optional>
#include <string>
#include <string_view>

#include "sys/fd.hpp"

namespace faultrun::faults {

struct LoopbackPort {
    sys::Fd socket;       ///< Bound. Until it listens, connections to it are refused.
    std::string address;  ///< The bytes of a sockaddr.
};

/// A port that a socket with an address like `like` can connect to, if one can be had.
std::optional<LoopbackPort> bind_loopback(std::string_view like, int type = SOCK_STREAM);

/// The family of a sockaddr's bytes, or AF_UNSPEC.
int address_family(std::string_view address);

}  // namespace faultrun::faults
