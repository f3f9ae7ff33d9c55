// What the network events do to UDP.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "faults/net/borrowed_sockets.hpp"

namespace faultrun::faults {

class Datagrams {
public:
    /// Of what the program sends. Unless it is `late`, nothing comes in from the peer.
    enum class Fate : std::uint8_t { delivered, lost, refused, late };

    Datagrams(const Context& context, Fate fate, Duration latency = {})
        : context_(context), fate_(fate), latency_(latency) {}

    /// Drops what comes from the socket's peer. False if that cannot be done.
    bool cover(const Held& socket);
    /// For a send to a selected address.
    Decision send(const Call& call, const Held& socket);
    void end();
    /// Sends what is late, at once.
    void finish();

    bool has_late(FileId socket) const {
        const auto found = sockets_.find(socket);
        return found != sockets_.end() && !found->second.late.empty();
    }
    bool has_late_data() const;
    BorrowedSockets& borrowed() { return borrowed_; }

private:
    struct Datagram {
        std::string address;  ///< Empty on a connected socket.
        std::string bytes;
    };
    struct State {
        std::set<std::string> senders;
        bool is_filtered = false;
        std::deque<Datagram> late;
    };

    static std::vector<Datagram> datagrams_of(const Call& call);
    bool filter(FileId socket, const std::string& sender);
    void refuse(const sys::Fd& socket);
    void delay(FileId socket, Datagram datagram);
    void send_first(FileId socket);
    void release(FileId socket);

    const Context& context_;
    Fate fate_;
    Duration latency_;
    std::map<FileId, State> sockets_;
    BorrowedSockets borrowed_{context_.world, [this](FileId socket) { release(socket); }};
};

}  // namespace faultrun::faults
