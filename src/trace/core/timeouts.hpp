// The calls that the kernel ends with EINTR at any wake-up, even where no handler runs.
#pragma once

#include <optional>

#include "trace/core/remote.hpp"
#include "trace/decode/call.hpp"
#include "trace/filter/watch.hpp"

namespace faultrun::trace {

/// Whether making the call again is the same as going on with it.
bool can_repeat_after_eintr(const Call& call);

/// Whether it is such a call whatever it acts on.
bool has_own_timeout(const Call& call);

/// Whether it can be such a call, as a read is on a socket.
bool may_have_timeout(const sys::Syscall& syscall);

/// The calls for which has_own_timeout is true, but for those that never wait.
std::vector<Watch> timed_waits();

/// For a blocking transfer that has moved some of its bytes: false if the kernel ended it for a
/// reason of its own, such as an error on the socket or the end of a datagram.
bool can_move_more(const Call& call, Remote& remote);

/// A socket's SO_SNDTIMEO or SO_RCVTIMEO, if it is set.
std::optional<Duration> socket_timeout(Remote& remote, int fd, bool sends);

struct Timeout {
    Duration duration;
    long result;  ///< What the call gives when it runs out.
};

/// The timeout of such a call, if it has one. A socket's is asked of the tracee.
std::optional<Timeout> timeout_of(const Call& call, Remote& remote);

}  // namespace faultrun::trace
