#include "run/clock/tcp_timeouts.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>

#include "faults/net/own_socket.hpp"
#include "model/ports.hpp"
#include "sys/text.hpp"

namespace faultrun::run {

namespace {

using namespace std::chrono_literals;

constexpr Duration first_handshake_wait = 1s;
constexpr Duration first_retransmission_wait = 200ms;
constexpr Duration longest_retransmission_wait = 120s;
// Keepalive counts in whole seconds.
constexpr Duration shortest_keepalive = 1s;

int tcp_option(const sys::Fd& socket, int name) {
    return faults::get_option(socket, IPPROTO_TCP, name).value_or(0);
}

int tcp_setting(const std::string& name, int usual) {
    const auto text = sys::read_file("/proc/sys/net/ipv4/" + name);
    return text ? static_cast<int>(sys::leading_number(*text)) : usual;
}

// The kernel doubles its wait for each retry. By default that makes 127 s for a handshake, and
// 924.6 s for data.
Duration time_for_retries(int retries, Duration wait) {
    Duration total{};
    for (int attempt = 0; attempt <= retries; ++attempt) {
        total += wait;
        wait = std::min(2 * wait, longest_retransmission_wait);
    }
    return total;
}

}  // namespace

TcpTimeouts::Options TcpTimeouts::options_of(const sys::Fd& socket) {
    return {tcp_option(socket, TCP_USER_TIMEOUT), tcp_option(socket, TCP_KEEPIDLE),
            tcp_option(socket, TCP_KEEPINTVL)};
}

void TcpTimeouts::set_options(const sys::Fd& socket, const Options& options) {
    faults::set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, options.user_timeout);
    faults::set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, options.keepalive_interval);
    faults::set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, options.keepalive_idle);
}

Time TcpTimeouts::deadline_of(const Connection& connection, const sys::Fd& socket,
                              Time silent_since) {
    const Options options = options_of(socket);
    const Duration own_limit = std::chrono::milliseconds(options.user_timeout);
    if (connection.awaited == Awaited::handshake) {
        const Duration usual =
            time_for_retries(tcp_option(socket, TCP_SYNCNT), first_handshake_wait);
        return connection.since + (own_limit > 0s ? std::min(own_limit, usual) : usual);
    }
    if (connection.awaited == Awaited::acknowledgement) {
        static const Duration usual =
            time_for_retries(tcp_setting("tcp_retries2", 15), first_retransmission_wait);
        return connection.since + (own_limit > 0s ? own_limit : usual);
    }
    const Duration idle = std::chrono::seconds(std::max(options.keepalive_idle, 1));
    const Duration interval = std::chrono::seconds(std::max(options.keepalive_interval, 1));
    // The probes before the silence would have been answered.
    const Time heard = connection.last_heard +
                       std::max<Duration>(silent_since - connection.last_heard, 0s) / idle * idle;
    const std::int64_t probes =
        own_limit > 0s ? std::max<std::int64_t>((own_limit - idle + interval - 1ns) / interval, 1)
                       : tcp_option(socket, TCP_KEEPCNT);
    return heard + idle + probes * interval;
}

void TcpTimeouts::begin_survey() {
    next_deadline_ = Time::max();
    is_under_way_ = false;
    for (auto& entry : connections_) entry.second.is_seen = false;
}

void TcpTimeouts::end_survey() {
    std::erase_if(connections_, [](const auto& entry) { return !entry.second.is_seen; });
}

void TcpTimeouts::see(trace::FileId id, const sys::Fd& socket, const TcpInfo& info,
                      std::optional<Time> silent_since, const std::string& peer) {
    const Time now = context_.tracer.now();
    const auto [entry, is_new] = connections_.try_emplace(id);
    Connection& connection = entry->second;
    connection.is_seen = true;
    // A survey comes before each jump, so none lies between a change and now.
    const std::uint64_t bytes = info.bytes_received + info.bytes_acknowledged;
    if (std::exchange(connection.bytes, bytes) != bytes || is_new)
        connection.last_heard = now - info.since_last_heard;

    Awaited awaited = Awaited::nothing;
    if (silent_since && !info.is_closed) {
        const bool keeps_alive = faults::get_option(socket, SOL_SOCKET, SO_KEEPALIVE) == 1;
        awaited = info.is_connecting          ? Awaited::handshake
                  : info.has_undelivered_data ? Awaited::acknowledgement
                  : keeps_alive               ? Awaited::keepalive
                                              : Awaited::nothing;
    }
    std::optional<TcpTimeout>& record = context_.launch().clock.tcp_timeout;
    if (std::exchange(connection.awaited, awaited) != awaited) {
        connection.since = now;
        if (connection.replaced) set_options(socket, *connection.replaced);
        connection.replaced.reset();
        if (std::exchange(connection.is_recorded, false) && !info.is_closed) record.reset();
    }
    if (awaited == Awaited::nothing || !silent_since) return;
    if (!connection.replaced) {
        Time deadline = deadline_of(connection, socket, *silent_since);
        // The kernel must first find the connection idle, and then leave one probe unanswered.
        if (awaited == Awaited::keepalive)
            deadline -=
                2 * shortest_keepalive - std::min(info.since_last_heard, shortest_keepalive);
        if (now < deadline) {
            next_deadline_ = std::min(next_deadline_, deadline);
            return;
        }
        const Options own = options_of(socket);
        const bool is_own_limit =
            own.user_timeout > 0 || awaited == Awaited::keepalive ||
            (awaited == Awaited::handshake &&
             tcp_option(socket, TCP_SYNCNT) != tcp_setting("tcp_syn_retries", 6));
        connection.is_recorded = !is_own_limit && !record;
        if (connection.is_recorded)
            record = {context_.now(), with_port_name(peer, context_.setting.ports)};
        connection.replaced = own;
        set_options(socket, {1, 1, 1});
    }
    is_under_way_ = true;
}

}  // namespace faultrun::run
