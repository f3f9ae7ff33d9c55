// Ends a tracee's Unix connection as its peer would.
#pragma once

#include <map>

#include "trace/core/remote.hpp"
#include "trace/core/world.hpp"

namespace faultrun::faults {

/// shutdown(2) on a Unix socket ends both directions at both ends, as the peer's close would. Two
/// things are left to imitate: the error that a reset leaves to be reported once, and that the
/// socket is writable, because a real close would have emptied its buffer.
class UnixEnds {
public:
    explicit UnixEnds(trace::World& world) : world_(world) {}

    void end(trace::Remote& remote, const trace::Target& socket, bool reset);

    trace::Decision govern(const trace::Call& call);
    long amend(const trace::Call& call, long result);

private:
    bool take_error(const trace::Call& call);
    bool finds_queue_empty(const trace::Call& call) const;
    /// The poll bits that the kernel leaves out, of those in `asked`, for a descriptor of the call.
    std::uint32_t missing_events(const trace::Call& call, int fd, std::uint32_t asked) const;
    trace::Decision govern_select(const trace::Call& call);

    trace::World& world_;
    std::map<trace::FileId, bool> error_pending_;
};

}  // namespace faultrun::faults
