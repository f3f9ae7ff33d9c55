// Ends the program's connections as their peers would.
#pragma once

#include <functional>

#include "faults/engine/fault_handler.hpp"
#include "faults/net/socket_names.hpp"
#include "faults/net/unix_end.hpp"

namespace faultrun::faults {

enum class ConnectionEnd : std::uint8_t {
    close,
    reset,
    reset_without_data,  ///< What was unread is lost.
    reset_reported,      ///< The same, and the caller gives the program the error.
};

/// Whether the socket is a TCP or Unix connection that stands.
bool is_connection(Remote& remote, int fd);

class ConnectionEnds {
public:
    /// `ended` hears of each connection, just before it ends.
    ConnectionEnds(const Context& context, std::function<void(const Target&)> ended)
        : context_(context), ended_(std::move(ended)) {}

    /// The calls that must be seen on the connections that have ended.
    static std::vector<int> watched_calls();
    bool has(FileId socket) const { return names_.has(socket); }
    bool empty() const { return names_.empty(); }

    /// Does nothing to a socket that is no connection. The program must be paused.
    void end(pid_t pid, const Target& socket, ConnectionEnd how);

    Decision govern(const Call& call);
    Amended amend(const Call& call, long result);

private:
    const Target* ended_socket(const Call& call) const;
    void end_in(Remote& remote, const Target& socket, ConnectionEnd how);

    const Context& context_;
    std::function<void(const Target&)> ended_;
    SocketNames names_{context_};
    UnixEnds unix_{context_.world};
};

}  // namespace faultrun::faults
