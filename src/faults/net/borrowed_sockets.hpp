// The program's sockets that the tracer keeps a descriptor for, so that it can undo its changes
// even after the program has closed them.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "faults/engine/fault_handler.hpp"
#include "sys/fd.hpp"

namespace faultrun::faults {

/// While the tracer has a socket, the program's last close does not take it off epoll's lists, free
/// its port or end its connection. The first is made up for here, and the rest is the owner's job.
class BorrowedSockets {
public:
    /// `closed` hears of each socket that the program no longer has.
    BorrowedSockets(World& world, std::function<void(FileId)> closed)
        : world_(world), closed_(std::move(closed)) {}

    /// The calls besides `close` that can close a descriptor.
    static std::vector<int> other_closing_calls();

    /// Null if the socket is out of reach.
    const sys::Fd* borrow(const Held& socket);
    const sys::Fd& at(FileId socket) const { return sockets_.at(socket); }
    void release(FileId socket);

    /// Returns whether the call's result is needed.
    bool call_started(const Call& call);
    void call_returned(const Call& call);
    /// Looks for the sockets that were closed without a call, as at a process's end.
    void find_closed();

private:
    struct Closing {
        pid_t pid;
        std::vector<Target> targets;
    };

    bool is_last_close(FileId socket) const;

    World& world_;
    std::function<void(FileId)> closed_;
    std::map<FileId, sys::Fd> sockets_;
    std::set<FileId> open_;  ///< Those that the program still has.
    std::map<std::uint64_t, Closing> closing_;
};

}  // namespace faultrun::faults
