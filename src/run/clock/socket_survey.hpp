// Finds out, for each socket of a program at rest, whether anything could still arrive on it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "run/clock/tcp_info.hpp"
#include "run/observers/observer.hpp"

namespace faultrun::run {

/// What the kernel says of a socket, asked through a copy of its descriptor.
struct SocketState {
    int family = 0;  ///< 0 if it could not be asked.
    int type = 0;
    bool listens = false;
    std::string local;
    std::string peer;
    pid_t peer_process = 0;      ///< For a Unix socket: who made its other end.
    std::optional<TcpInfo> tcp;  ///< Not for a listener.
};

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
    /// Whether data is on its way between two traced ends.
    bool has_data_in_transit() const { return has_data_in_transit_; }
    /// Whether an untraced peer has yet to reply. The program may be polling for that.
    bool awaits_reply() const { return awaits_reply_; }
    bool has_untraced_peer() const { return has_untraced_peer_; }

private:
    using Sockets = std::map<trace::FileId, SocketState>;
    struct Exchange {
        std::uint64_t sent = 0;
        std::uint64_t received = 0;
        bool is_unanswered = false;
    };

    void add_sockets_of(pid_t pid, pid_t tid, Sockets& sockets) const;
    bool leads_outside(const SocketState& socket, const Sockets& all,
                       const std::vector<pid_t>& stopped);
    static Exchange next_exchange(const Exchange& before, const TcpInfo& socket);

    LaunchContext& context_;
    bool may_hold_sockets_ = true;
    std::set<trace::FileId> pairs_;  ///< Made by socketpair, so both ends are traced.
    std::set<pid_t> makers_;         ///< The traced processes that have made sockets.
    Sockets held_;
    std::map<trace::FileId, Exchange> exchanges_;
    std::set<trace::FileId> quiet_;
    bool has_data_in_transit_ = false;
    bool awaits_reply_ = false;
    bool has_untraced_peer_ = false;
};

}  // namespace faultrun::run
