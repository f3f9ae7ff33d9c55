// Keeps the addresses of a socket that faultrun has connected elsewhere, or replaced.
#pragma once

#include <sys/socket.h>

#include <map>
#include <optional>
#include <string>

#include "faults/engine/trace_types.hpp"

namespace faultrun::faults {

class SocketNames {
public:
    /// The addresses are the bytes of a sockaddr.
    struct Names {
        std::string own;
        std::string peer;
        std::optional<ucred> credentials;  ///< A Unix peer's.
    };

    void add(FileId socket, Names names) { names_[socket] = std::move(names); }
    bool has(FileId socket) const { return names_.contains(socket); }

    /// Returns whether the call's result is needed.
    bool call_started(const Call& call);
    /// Puts the kept address in the place of what getsockname, getpeername or SO_PEERCRED gave.
    void call_returned(const Call& call, long result);
    /// The same for the peer's address that an accept gave, with this socket.
    void accepted(const Call& call, FileId socket);

private:
    void write_address(const Call& call, const std::string& address);

    std::map<FileId, Names> names_;
    std::map<std::uint64_t, socklen_t> room_;  ///< By call. The kernel overwrites the caller's.
};

}  // namespace faultrun::faults
