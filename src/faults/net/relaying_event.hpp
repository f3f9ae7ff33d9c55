// A network event that may have to put the relay into a connection.
#pragma once

#include "faults/net/peer_event.hpp"
#include "faults/net/relayed_sockets.hpp"

namespace faultrun::faults {

/// A relayed socket stays so after the event's end, with nothing held back.
class RelayingEvent : public PeerEvent {
public:
    void end() override;
    Decision govern(const Call& call) override;
    Amended amend(const Call& call, long result) override;
    void process_ended() override;
    const sys::Fd* relayed_socket(FileId stand_in) const override {
        return relayed_.real_socket(stand_in);
    }

protected:
    RelayingEvent(const Context& context, const RelayConditions& conditions, Datagrams::Fate fate);

    /// Covers a connection or a listener, for which the tracer has `own`. Returns whether it did.
    bool relay(const Socket& socket, sys::Fd own, bool is_old);

    RelayedSockets relayed_{context_};
};

}  // namespace faultrun::faults
