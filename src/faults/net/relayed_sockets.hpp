// Puts the relay between the program and its peers, with the program none the wiser.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "faults/engine/fault_handler.hpp"
#include "faults/net/relay.hpp"
#include "faults/net/socket_names.hpp"

namespace faultrun::faults {

/// The tracer takes the program's socket for itself, and gives the program a stand-in under the
/// same numbers. For a listener, the tracer accepts, and then connects to the stand-in.
class RelayedSockets {
public:
    explicit RelayedSockets(const Context& context) : context_(context) {}

    void set(const RelayConditions& conditions);
    Relay& relay() { return relay_; }
    const Relay& relay() const { return relay_; }

    /// `real` is the tracer's descriptor for the connection or listener, whose holders must be
    /// stopped. See Relay::add for `has_arrived`. Returns the stand-in, unless none could be given.
    std::optional<FileId> take_over(const Target& socket, sys::Fd real, bool has_arrived);

    /// Null unless `stand_in` is one, and its connection or listener is still there.
    const sys::Fd* real_socket(FileId stand_in) const;
    bool holds_answer(FileId stand_in) const;

    /// Returns whether the call's result is needed.
    bool call_started(const Call& call);
    /// Returns the connection that the call has accepted, if that is relayed already.
    std::optional<FileId> call_returned(const Call& call, long result);
    /// Closes each listener whose stand-in the program has closed.
    void close_listeners();

private:
    struct Listener {
        sys::Fd real;
        std::string stand_in_address;
        int type = 0;
        std::string local;  ///< As selectors see it.
    };

    bool give(const Target& socket, const sys::Fd& real, const sys::Fd& stand_in);
    void watch(FileId listener);
    bool accept_all(const Listener& listener, bool has_arrived);
    std::optional<FileId> name_accepted(const Call& call, int fd);

    const Context& context_;
    Relay relay_{context_.world};
    SocketNames names_{context_};
    std::map<FileId, Listener> listeners_;  ///< By their stand-ins.
    /// The kernel takes a stand-in off this epoll list at its last close, wherever that happens.
    sys::Fd open_listeners_;
    /// Connections that wait in a stand-in's backlog, by the address that the relay's end has.
    std::map<std::string, std::pair<SocketAddresses, Relay::Key>> unaccepted_;
    std::map<FileId, Relay::Key> connections_;  ///< By their stand-ins.
};

}  // namespace faultrun::faults
