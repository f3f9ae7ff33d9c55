// Ends a tracee's TCP connection as its peer would, whether or not that peer is traced.
#pragma once

#include "trace/core/remote.hpp"

namespace faultrun::faults {

/// Takes the socket off its connection, which the real peer sees end, and connects it to a port of
/// the tracer's. The tracer hands back what was unread, and then really resets or closes. It stays
/// the same socket, so its duplicates and epoll entries need no care; only its addresses change.
///
/// Returns false if the tracer's port is out of the socket's reach. The connection is then reset
/// in place, and unread data is lost.
bool end_tcp_connection(trace::Remote& remote, int fd, bool reset, bool keeps_unread);

}  // namespace faultrun::faults
