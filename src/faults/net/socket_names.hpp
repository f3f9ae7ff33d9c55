// Keeps the addresses of a socket that faultrun has connected elsewhere, or replaced.
#pragma once

#include <map>
#include <set>
#include <string>

#include "faults/engine/fault_handler.hpp"

namespace faultrun::faults {

class SocketNames {
public:
    explicit SocketNames(const Context& context) : kept_(context.kept_addresses) {}

    /// If an earlier fault has kept addresses for the socket, those stay.
    void add(FileId socket, const SocketAddresses& addresses) {
        kept_.try_emplace(socket, addresses);
        sockets_.insert(socket);
    }
    bool has(FileId socket) const { return sockets_.contains(socket); }
    bool empty() const { return sockets_.empty(); }
    const SocketAddresses& of(FileId socket) const { return kept_.at(socket); }

    /// Returns whether the call's result is needed.
    bool call_started(const Call& call);
    /// Puts the kept address in the place of what getsockname, getpeername or SO_PEERCRED gave.
    void call_returned(const Call& call, long result);
    /// The same for the peer's address that an accept gave, with this socket.
    void accepted(const Call& call, FileId socket);

private:
    void write_address(const Call& call, const std::string& address);

    std::map<FileId, SocketAddresses>& kept_;
    std::set<FileId> sockets_;
    std::map<std::uint64_t, socklen_t> room_;  ///< By call. The kernel overwrites the caller's.
};

}  // namespace faultrun::faults
