#include "run/clock/socket_survey.hpp"

#include <sys/socket.h>
#include <sys/syscall.h>

#include "model/ports.hpp"
#include "sys/lookup.hpp"
#include "trace/core/proc.hpp"

namespace faultrun::run {

namespace {

constexpr std::size_t pair_limit = 100000;

}  // namespace

void SocketSurvey::add_to(trace::Plan& plan) const {
    plan.add_calls({SYS_socket, SYS_socketpair});
}

bool SocketSurvey::call_started(const trace::Call& call) {
    const int number = call.syscall->number;
    if (number != SYS_socket && number != SYS_socketpair) return false;
    makers_.insert(call.caller.pid);
    return true;
}

void SocketSurvey::call_returned(const trace::Call& call, long result) {
    // Any sooner, a survey could come before the socket and rule it out for good.
    if (call.syscall->number == SYS_socket && result >= 0) may_hold_sockets_ = true;
    if (call.syscall->number != SYS_socketpair || result != 0) return;
    if (pairs_.size() >= pair_limit) pairs_.clear();
    const pid_t tid = call.caller.tid;
    for (const int fd : trace::peek_array<int>(tid, call.args[3], 2))
        pairs_.insert(trace::describe_path(trace::proc::fd_path(tid, fd)).id);
}

void SocketSurvey::add_sockets_of(pid_t pid, pid_t tid, Sockets& sockets) const {
    for (const int fd : trace::proc::open_descriptors(tid)) {
        const trace::Target target = trace::describe_path(trace::proc::fd_path(tid, fd));
        if (target.type != trace::Target::Type::socket || pairs_.contains(target.id) ||
            sockets.contains(target.id))
            continue;
        sockets[target.id] = socket_state(context_, pid, fd, target.id);
    }
}

// For a socket whose other end is not known to be traced.
bool SocketSurvey::leads_outside(const SocketState& socket,
                                 const std::vector<pid_t>& stopped) const {
    const bool has_clients = context_.setting.has_helpers || context_.has_clients();
    if (socket.outage || socket.family == AF_NETLINK || (socket.tcp && socket.tcp->has_ended))
        return false;
    if (socket.listens) return has_clients;
    if (socket.family == AF_UNIX && socket.peer_process != 0)
        return !makers_.contains(socket.peer_process) &&
               !sys::contains(stopped, socket.peer_process);
    if (socket.family == 0 || socket.tcp || !socket.peer.empty()) return true;
    // A socket with no peer hears from anyone who can reach it.
    return has_clients || (socket.family != AF_UNIX && !is_on_loopback(socket.local) &&
                           !socket.local.ends_with(":0"));
}

SocketSurvey::Exchange SocketSurvey::next_exchange(const Exchange& before, const TcpInfo& socket) {
    const bool has_sent = socket.bytes_sent != before.sent;
    const bool is_unanswered = socket.bytes_received == before.received
                                   ? has_sent || before.is_unanswered
                                   : has_sent && socket.spoke_last;
    return {socket.bytes_sent, socket.bytes_received, is_unanswered || socket.is_sending};
}

std::string SocketSurvey::name_of(trace::FileId socket) const {
    const auto found = held_.find(socket);
    const SocketState state = found != held_.end() ? found->second : SocketState{};
    const std::string& address = state.listens ? state.local : state.peer;
    if (address.empty()) return "a socket";
    return (state.listens ? "a client of " : "") + with_port_name(address, context_.setting.ports);
}

// Follows what TCP may do by itself.
void SocketSurvey::examine(trace::FileId id, const SocketState& socket,
                           const SocketState* other_end) {
    const SocketState* silenced = socket.is_silenced()                               ? &socket
                                  : other_end != nullptr && other_end->is_silenced() ? other_end
                                                                                     : nullptr;
    const auto silent_since = silenced != nullptr && silenced->outage
                                  ? std::optional(silenced->outage->since)
                                  : std::nullopt;
    if (socket.is_relayed && context_.tracer.has_input()) has_data_in_transit_ = true;
    if (!socket.tcp) return;
    bool is_sending = socket.tcp->is_sending;
    with_socket(socket, id, [&](const sys::Fd& own) {
        const auto info = socket.is_relayed ? tcp_info_of(own) : socket.tcp;
        if (!info) return;
        is_sending = is_sending || info->is_sending;
        tcp_timeouts_.see(id, own, *info, silent_since, socket.peer);
    });
    const bool is_held = socket.outage && socket.outage->kind == faults::PeerOutage::Kind::late;
    if (silenced != nullptr || is_held || !quiet_.contains(id)) return;
    if (is_sending || (other_end != nullptr && other_end->tcp && !other_end->tcp->is_closed &&
                       other_end->tcp->bytes_received < socket.tcp->bytes_sent))
        has_data_in_transit_ = true;
}

void SocketSurvey::update(const std::vector<pid_t>& stopped) {
    quiet_.clear();
    has_data_in_transit_ = awaits_reply_ = has_untraced_peer_ = false;
    if (!may_hold_sockets_) return;
    held_.clear();
    for (const trace::Caller& process : context_.tracer.processes())
        add_sockets_of(process.pid, process.tid, held_);
    // A pair may be carrying a socket that nobody holds.
    may_hold_sockets_ = !held_.empty() || !pairs_.empty();
    Sockets all = held_;
    for (const pid_t pid : stopped) add_sockets_of(pid, pid, all);

    const auto before = std::exchange(exchanges_, {});
    tcp_timeouts_.begin_survey();
    for (const auto& [id, socket] : held_) {
        // A connection that has yet to be accepted is the listener's.
        const SocketState* other_end = nullptr;
        for (const auto& other : all) {
            if (other.second.is_peer_of(socket) && (other_end == nullptr || other.second.tcp))
                other_end = &other.second;
        }
        if (other_end != nullptr || !leads_outside(socket, stopped)) quiet_.insert(id);
        examine(id, socket, other_end);
        if (quiet_.contains(id)) continue;
        has_untraced_peer_ = true;
        // A socket that is out of reach may be in any state.
        awaits_reply_ = awaits_reply_ ||
                        (socket.family == 0 &&
                         trace::proc::socket_protocol(socket.holder, socket.fd).starts_with("TCP"));
        if (!socket.tcp) continue;
        const auto known = before.find(id);
        exchanges_[id] =
            next_exchange(known != before.end() ? known->second : Exchange{}, *socket.tcp);
        awaits_reply_ = awaits_reply_ || exchanges_[id].is_unanswered;
    }
    tcp_timeouts_.end_survey();
}

}  // namespace faultrun::run
