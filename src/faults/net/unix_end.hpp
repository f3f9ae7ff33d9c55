// Ends a tracee's Unix connection as its peer would.
#pragma once

#include <map>

#include "faults/engine/trace_types.hpp"
#include "trace/core/remote.hpp"

namespace faultrun::faults {

/// shutdown(2) on a Unix socket ends both directions at both ends, as the peer's close would. Two
/// things are left to imitate: the error that a reset leaves to be reported once, and that the
/// socket is writable, because a real close would have emptied its buffer.
class UnixEnds {
public:
    explicit UnixEnds(World& world) : world_(world) {}

    void end(Remote& remote, const Target& socket, bool reset);

    Decision govern(const Call& call);
    long amend(const Call& call, long result);

private:
    bool take_error(const Call& call);
    bool finds_queue_empty(const Call& call) const;
    /// The poll bits that the kernel leaves out, of those in `asked`, for a descriptor of the call.
    std::uint32_t missing_events(const Call& call, int fd, std::uint32_t asked) const;
    Decision govern_select(const Call& call);

    World& world_;
    std::map<FileId, bool> error_pending_;
};

}  // namespace faultrun::faults
