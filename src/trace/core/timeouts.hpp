// The timeouts of calls that wait. At any wake-up, even where no handler runs, the kernel ends some
// of these calls and does not restart them. The tracer must know their arguments to make them go
// on.
#pragma once

#include <optional>

#include "trace/core/remote.hpp"
#include "trace/decode/call.hpp"
#include "trace/filter/watch.hpp"

namespace faultrun::trace {

/// A call whose purpose is to wait.
struct WaitCall {
    enum class Form : std::uint8_t { none, milliseconds, time, wait_options };

    std::string_view name;
    Form form;  ///< How the argument `limit` limits the wait.
    sys::Arg limit;
    int timeout_error;  ///< 0 if running out of time is no failure.
    bool restarts;      ///< The kernel goes on with it after a wake-up that runs no handler.
    std::array<int, 2> errors;  ///< What it can fail with, besides `timeout_error` and EINTR.

    /// The call's timeout or deadline: zero if it does not wait, and nothing if it has no limit.
    std::optional<Duration> limit_of(const Call& call) const;
};
/// Null for any other call.
const WaitCall* find_wait_call(const sys::Syscall& syscall);

/// Whether making the call again is the same as going on with it.
bool can_repeat_after_eintr(const Call& call);

/// Whether the kernel leaves the call unrestarted, whatever it acts on.
bool has_own_timeout(const Call& call);

/// Whether the kernel may leave the call unrestarted, as it does a read on a socket.
bool may_have_timeout(const sys::Syscall& syscall);

/// For a blocking transfer that has moved some of its bytes: false if the kernel ended it for a
/// reason of its own, such as an error on the socket or the end of a datagram.
bool can_move_more(const Call& call, Remote& remote);

/// A socket's SO_SNDTIMEO or SO_RCVTIMEO, if it is set.
std::optional<Duration> socket_timeout(Remote& remote, int fd, bool sends);

struct Timeout {
    Duration duration;
    long result;  ///< What the call gives when it runs out.
};

/// The timeout of an unrestarted call, if it has one. A socket's is asked of the tracee.
std::optional<Timeout> timeout_of(const Call& call, Remote& remote);

/// Waits with a timeout of their own, large writes, and reads that wait for all their bytes.
std::vector<Watch> unrestarted_calls();

/// The calls that fail with EINTR on a socket that has a timeout.
std::vector<Watch> socket_waits();
bool sets_socket_timeout(const Call& call);

/// What must be watched from the start if Registers::forgets_calls. Otherwise nothing.
std::vector<Watch> unrecoverable_calls();

}  // namespace faultrun::trace
