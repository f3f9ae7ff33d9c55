#include "run/clock/socket_survey.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "model/ports.hpp"
#include "sys/lookup.hpp"
#include "trace/core/proc.hpp"
#include "trace/decode/address.hpp"

namespace faultrun::run {

namespace {

constexpr std::size_t pair_limit = 100000;

template <class T = int>
T option_of(int fd, int level, int name) {
    T value{};
    socklen_t size = sizeof value;
    ::getsockopt(fd, level, name, &value, &size);
    return value;
}

std::string address_by(int (*ask)(int, sockaddr*, socklen_t*), int fd) {
    sockaddr_storage address{};
    socklen_t size = sizeof address;
    if (ask(fd, reinterpret_cast<sockaddr*>(&address), &size) < 0) return "";
    return trace::address_text(trace::bytes_of(address).substr(0, size));
}

SocketState state_of(int fd) {
    SocketState state{.family = option_of(fd, SOL_SOCKET, SO_DOMAIN),
                      .type = option_of(fd, SOL_SOCKET, SO_TYPE),
                      .listens = option_of(fd, SOL_SOCKET, SO_ACCEPTCONN) != 0,
                      .local = address_by(::getsockname, fd),
                      .peer = address_by(::getpeername, fd)};
    if (state.family == AF_UNIX) {
        state.peer_process = option_of<ucred>(fd, SOL_SOCKET, SO_PEERCRED).pid;
    } else if (!state.listens) {
        state.tcp = tcp_info_of(fd);
    }
    return state;
}

std::string_view port_in(std::string_view address) {
    return address.substr(address.rfind(':') + 1);
}

bool is_on_loopback(std::string_view address) {
    return address.starts_with("127.") || address.starts_with("[::1]");
}

// Whether what is sent to `address` goes to this socket, which has no one peer.
bool receives_at(const SocketState& socket, const std::string& address) {
    const bool is_on_all =
        socket.local.starts_with("0.0.0.0:") || socket.local.starts_with("[::]:");
    return socket.peer.empty() && !address.empty() &&
           (socket.local == address ||
            (is_on_all && is_on_loopback(address) && port_in(socket.local) == port_in(address)));
}

}  // namespace

void SocketSurvey::add_to(trace::Plan& plan) const {
    plan.add_calls({SYS_socket, SYS_socketpair});
}

bool SocketSurvey::call_started(const trace::Call& call) {
    const int number = call.syscall->number;
    if (number != SYS_socket && number != SYS_socketpair) return false;
    makers_.insert(call.caller.pid);
    may_hold_sockets_ = may_hold_sockets_ || number == SYS_socket;
    return number == SYS_socketpair;
}

void SocketSurvey::call_returned(const trace::Call& call, long result) {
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
        const sys::Fd copy = trace::proc::copy_descriptor(pid, fd);
        sockets[target.id] = copy ? state_of(copy.get()) : SocketState{};
    }
}

bool SocketSurvey::leads_outside(const SocketState& socket, const Sockets& all,
                                 const std::vector<pid_t>& stopped) {
    const bool has_clients = context_.setting.has_helpers || context_.has_clients();
    if (socket.family == 0) return true;
    if (socket.family == AF_NETLINK || (socket.tcp && socket.tcp->has_ended)) return false;
    if (socket.listens) return has_clients;
    if (socket.family == AF_UNIX && socket.peer_process != 0)
        return !makers_.contains(socket.peer_process) &&
               !sys::contains(stopped, socket.peer_process);
    // A socket with no peer hears from anyone who can reach it.
    if (socket.peer.empty() && !socket.tcp)
        return has_clients || (socket.family != AF_UNIX && !is_on_loopback(socket.local) &&
                               port_in(socket.local) != "0");
    return std::ranges::none_of(all, [&](const auto& entry) {
        const SocketState& other = entry.second;
        if (other.type != socket.type) return false;
        const bool is_other_end = other.local == socket.peer && other.peer == socket.local;
        if (is_other_end && socket.tcp && other.tcp &&
            other.tcp->bytes_received < socket.tcp->bytes_sent)
            has_data_in_transit_ = true;
        // A connection that has yet to be accepted is the listener's.
        return is_other_end ||
               (receives_at(other, socket.peer) && other.listens == socket.tcp.has_value());
    });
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

void SocketSurvey::update(const std::vector<pid_t>& stopped) {
    quiet_.clear();
    has_data_in_transit_ = awaits_reply_ = has_untraced_peer_ = false;
    if (!may_hold_sockets_) return;
    held_.clear();
    for (const trace::Caller& process : context_.tracer.processes())
        add_sockets_of(process.pid, process.tid, held_);
    may_hold_sockets_ = !held_.empty();
    Sockets all = held_;
    for (const pid_t pid : stopped) add_sockets_of(pid, pid, all);

    const auto before = std::exchange(exchanges_, {});
    for (const auto& [id, socket] : held_) {
        if (!leads_outside(socket, all, stopped)) {
            quiet_.insert(id);
            has_data_in_transit_ = has_data_in_transit_ || (socket.tcp && socket.tcp->is_sending);
            continue;
        }
        has_untraced_peer_ = has_untraced_peer_ || socket.family != 0;
        if (!socket.tcp) continue;
        const auto known = before.find(id);
        exchanges_[id] =
            next_exchange(known != before.end() ? known->second : Exchange{}, *socket.tcp);
        awaits_reply_ = awaits_reply_ || exchanges_[id].is_unanswered;
    }
}

}  // namespace faultrun::run
