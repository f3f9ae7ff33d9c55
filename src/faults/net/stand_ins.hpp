// Makes the sockets that take the place of the program's when a connection is relayed.
#pragma once

#include <string>

#include "sys/fd.hpp"

namespace faultrun::faults {

/// Each is empty if it cannot be made.
struct StandIn {
    sys::Fd for_program;
    sys::Fd for_relay;
};

/// A connected pair, whose first end has the family, the type, the flags and the options of `real`.
StandIn connection_like(const sys::Fd& real);

/// A listener like `real`, at an address that only the tracer is told.
sys::Fd listener_like(const sys::Fd& real);

/// A socket that has begun to connect to such a listener, and has a name of its own.
sys::Fd connect_to_listener(const std::string& address, int type);

}  // namespace faultrun::faults
