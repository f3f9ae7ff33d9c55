// What `peer-silent`, `peer-slow` and `peer-down` share: which sockets they cover, and from when.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "faults/calls/call_mode.hpp"
#include "faults/engine/fault_handler.hpp"
#include "faults/net/datagrams.hpp"

namespace faultrun::faults {

/// With `address` or `local`, the event covers every such socket, later ones too. Otherwise it
/// covers the connections that it hits.
class PeerEvent : public FaultHandler {
public:
    void add_to(Plan& plan) const override;
    Plan lasting_plan() const override;
    bool counts(const Call& call, const Target* target) const override;
    std::optional<Firing> fire(const Call& call, const Target* target) override;
    void after_recording(const Call& call) override;
    bool begin() override;
    void end() override;
    void finish() override;
    Decision govern(const Call& call) override;
    Amended amend(const Call& call, long result) override;
    void process_ended() override;

protected:
    PeerEvent(const Context& context, Datagrams::Fate fate, Duration latency = {})
        : FaultHandler(context), datagrams_(context_, fate, latency) {}

    struct Socket : Held {
        Protocol protocol;
    };

    /// Puts a TCP or Unix socket under the event, and calls mark_covered unless it is too early.
    /// With `is_old`, what waits to be read came before the event.
    virtual void cover(const Socket& socket, bool is_old) = 0;
    /// For a call that connects such a socket. A Unix socket is offered to `cover` afterwards.
    virtual Decision connect(const Call& call, const Socket& socket) = 0;
    /// What to report of a call that meets the event. Nothing if only its result can tell.
    virtual std::optional<CallResult> meeting(const Call& call) const = 0;

    bool is_active() const { return is_active_; }
    bool is_covered(FileId socket) const { return covered_.contains(socket); }
    void mark_covered(FileId socket);
    /// Records that the socket was out of reach, so that the run can be no pass.
    void give_up(const Socket& socket);
    /// `cover`, for a socket that may be covered already, or not be one that the event can cover.
    void offer(const Held& held, bool is_old);
    std::optional<PeerOutage> outage(FileId socket, PeerOutage::Kind kind) const;
    bool has_late_datagram(FileId socket) const { return datagrams_.has_late(socket); }
    const Datagrams& datagrams() const { return datagrams_; }
    Time began() const { return began_; }

private:
    bool has_address() const { return context_.matcher.selector().has_address(); }
    bool selects(const Caller& holder, const Target& socket) const;
    void start();
    Decision govern_socket(const Call& call, const Target& target);
    void meet(const Call& call, const Target& socket);
    void meet_in_wait(const Call& call);
    void accepted(const Call& call, int fd);

    Datagrams datagrams_;
    bool is_active_ = false;
    bool is_touched_ = false;
    Time began_;
    std::set<FileId> chosen_;  ///< Without an address: the connections that were hit.
    /// Without an address: listeners whose next connection is hit.
    std::set<FileId> accepting_;
    std::map<FileId, Time> covered_;
    std::set<FileId> reported_;
};

}  // namespace faultrun::faults
