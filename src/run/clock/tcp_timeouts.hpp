// TCP's own timers run in real time, and cannot be moved. This works out when the kernel would give
// up on a silent peer by the program's clock, and then has it give up at its next look.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "run/clock/tcp_info.hpp"
#include "run/observers/observer.hpp"

namespace faultrun::run {

class TcpTimeouts {
public:
    explicit TcpTimeouts(LaunchContext& context) : context_(context) {}

    /// A survey tells of each TCP connection between these two.
    void begin_survey();
    void end_survey();
    /// `silent_since` is empty while the peer can be heard.
    void see(trace::FileId id, const sys::Fd& socket, const TcpInfo& info,
             std::optional<Time> silent_since, const std::string& peer);

    /// When the next survey will have something to do.
    Time next_deadline() const { return next_deadline_; }
    /// Whether the kernel is about to give up on a peer, in real time.
    bool is_under_way() const { return is_under_way_; }

private:
    enum class Awaited : std::uint8_t { nothing, handshake, acknowledgement, keepalive };
    struct Options {
        int user_timeout = 0;  ///< In milliseconds, and the others in seconds.
        int keepalive_idle = 0;
        int keepalive_interval = 0;
    };
    struct Connection {
        std::uint64_t bytes = 0;  ///< Received or acknowledged.
        Time last_heard;
        Awaited awaited = Awaited::nothing;
        Time since;
        std::optional<Options> replaced;  ///< The program's own, while the timeout is under way.
        bool is_recorded = false;
        bool is_seen = false;
    };

    static Options options_of(const sys::Fd& socket);
    static void set_options(const sys::Fd& socket, const Options& options);
    static Time deadline_of(const Connection& connection, const sys::Fd& socket, Time silent_since);

    LaunchContext& context_;
    std::map<trace::FileId, Connection> connections_;
    Time next_deadline_ = Time::max();
    bool is_under_way_ = false;
};

}  // namespace faultrun::run
