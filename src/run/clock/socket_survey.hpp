// Finds out, for each socket of a program at rest, whether anything could still arrive on it.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "run/clock/socket_state.hpp"
#include "run/clock/tcp_timeouts.hpp"

namespace faultrun::run {

class SocketSurvey {
public:
    explicit SocketSurvey(LaunchContext& context) : context_(context) {}

    void add_to(trace::Plan& plan) const;
    /// Returns whether the call's result is needed.
    bool call_started(const trace::Call& call);
    void call_returned(const trace::Call& call, long result);

    /// Looks at the sockets afresh. `stopped` are untraced processes that cannot answer.
    void update(const std::vector<pid_t>& stopped);

    /// Whether only a traced thread can make the socket ready.
    bool is_quiet(trace::FileId socket) const {
        return quiet_.contains(socket) || pairs_.contains(socket);
    }
    /// Its peer, or else its own address, as reports give it.
    std::string name_of(trace::FileId socket) const;
    /// Whether data is on its way to or from a traced end that is not silenced.
    bool has_data_in_transit() const { return has_data_in_transit_; }
    /// Whether an untraced peer has yet to reply. The program may be polling for that.
    bool awaits_reply() const { return awaits_reply_; }
    bool has_untraced_peer() const { return has_untraced_peer_; }
    const TcpTimeouts& tcp_timeouts() const { return tcp_timeouts_; }

private:
    using Sockets = std::map<trace::FileId, SocketState>;
    struct Exchange {
        std::uint64_t sent = 0;
        std::uint64_t received = 0;
        bool is_unanswered = false;
    };

    void add_sockets_of(pid_t pid, pid_t tid, Sockets& sockets) const;
    bool leads_outside(const SocketState& socket, const std::vector<pid_t>& stopped) const;
    void examine(trace::FileId id, const SocketState& socket, const SocketState* other_end);
    static Exchange next_exchange(const Exchange& before, const TcpInfo& socket);

    LaunchContext& context_;
    bool may_hold_sockets_ = true;
    std::set<trace::FileId> pairs_;  ///< Made by socketpair, so both ends are traced.
    std::set<pid_t> makers_;         ///< The traced processes that have made sockets.
    Sockets held_;
    TcpTimeouts tcp_timeouts_{context_};
    std::map<trace::FileId, Exchange> exchanges_;
    std::set<trace::FileId> quiet_;
    bool has_data_in_transit_ = false;
    bool awaits_reply_ = false;
    bool has_untraced_peer_ = false;
};

}  // namespace faultrun::run
