#include "faults/net/relayed_sockets.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "faults/calls/call_mode.hpp"
#include "faults/net/descriptor_passing.hpp"
#include "faults/net/loopback.hpp"
#include "faults/net/own_socket.hpp"
#include "faults/net/stand_ins.hpp"
#include "trace/core/descriptors.hpp"
#include "trace/decode/address.hpp"
#include "trace/decode/decoder.hpp"
#include "trace/filter/fd_creation.hpp"

namespace faultrun::faults {

namespace {

SocketAddresses names_of(const sys::Fd& socket) {
    SocketAddresses names{local_address(socket), remote_address(socket)};
    if (address_family(names.own) == AF_UNIX)
        names.credentials = get_option<ucred>(socket, SOL_SOCKET, SO_PEERCRED);
    return names;
}

// Neither kernel TLS nor SIGIO would move to the stand-in.
bool can_be_replaced(const sys::Fd& socket) {
    using Name = std::array<char, 16>;
    return (::fcntl(socket.get(), F_GETFL) & O_ASYNC) == 0 &&
           std::string_view(
               get_option<Name>(socket, IPPROTO_TCP, TCP_ULP).value_or(Name{}).data()) != "tls";
}

}  // namespace

void RelayedSockets::set(const RelayConditions& conditions) {
    relay_.set(conditions);
    for (const auto& entry : listeners_) watch(entry.first);
}

bool RelayedSockets::give(const Target& socket, const sys::Fd& real, const sys::Fd& stand_in) {
    socket.peer.capture();
    socket.local.capture();
    if (!stand_in ||
        !replace_sockets(context_.world, holders_of(context_.world, socket.id), stand_in))
        return false;
    // A call that is under way is known by the old socket, and goes on with the new one.
    names_.add(socket.id, names_of(real));
    names_.add(socket_id(stand_in), names_.of(socket.id));
    context_.world.name_socket(socket_id(stand_in), *socket.peer, *socket.local);
    return true;
}

std::optional<FileId> RelayedSockets::take_over(const Target& socket, sys::Fd real,
                                                bool has_arrived) {
    if (!can_be_replaced(real)) return std::nullopt;
    if (!is_listening(real)) {
        StandIn pair = connection_like(real);
        if (!give(socket, real, pair.for_program)) return std::nullopt;
        const Relay::Key key = relay_.add(std::move(real), has_arrived);
        connections_[socket_id(pair.for_program)] = key;
        relay_.attach(key, std::move(pair.for_relay));
        return socket_id(pair.for_program);
    }
    const sys::Fd stand_in = listener_like(real);
    if (!give(socket, real, stand_in)) return std::nullopt;
    if (!open_listeners_) open_listeners_.reset(::epoll_create1(EPOLL_CLOEXEC));
    epoll_event nothing{};
    ::epoll_ctl(open_listeners_.get(), EPOLL_CTL_ADD, stand_in.get(), &nothing);
    sys::set_nonblocking(real.get());
    const FileId id = socket_id(stand_in);
    const int type = get_option(real, SOL_SOCKET, SO_TYPE).value_or(0);
    listeners_[id] = {std::move(real), local_address(stand_in), type, *socket.local};
    if (has_arrived) accept_all(listeners_[id], true);
    watch(id);
    return id;
}

void RelayedSockets::watch(FileId listener) {
    std::function<bool()> handler;
    if (!relay_.conditions().holds_in)
        handler = [this, listener] { return accept_all(listeners_.at(listener), false); };
    context_.world.on_readable(listeners_.at(listener).real.get(), std::move(handler));
}

// Returns whether the listener can go on.
bool RelayedSockets::accept_all(const Listener& listener, bool has_arrived) {
    while (sys::Fd client{::accept4(listener.real.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
        const SocketAddresses names = names_of(client);
        const auto connect = [this, names, key = relay_.add(std::move(client), has_arrived),
                              address = listener.stand_in_address, type = listener.type] {
            sys::Fd end = connect_to_listener(address, type);
            if (end) unaccepted_[local_address(end)] = {names, key};
            relay_.attach(key, std::move(end));
        };
        const Duration latency = has_arrived ? Duration{} : relay_.conditions().latency;
        latency > Duration{} ? context_.world.at(context_.world.now() + latency, connect)
                             : connect();
    }
    if (errno == EAGAIN || errno == ECONNABORTED) return true;
    context_.host.cannot_imitate(std::string("faultrun could not accept for the program: ") +
                                 std::strerror(errno));
    return false;
}

void RelayedSockets::close_listeners() {
    if (listeners_.empty()) return;
    const auto open = proc::epoll_entries(::getpid(), open_listeners_.get());
    std::erase_if(listeners_, [&](const auto& it) {
        if (std::ranges::count(open, it.first.inode, &proc::EpollEntry::inode) > 0) return false;
        context_.world.on_readable(it.second.real.get(), nullptr);
        return true;
    });
}

const sys::Fd* RelayedSockets::real_socket(FileId stand_in) const {
    if (const auto found = listeners_.find(stand_in); found != listeners_.end())
        return &found->second.real;
    const auto found = connections_.find(stand_in);
    return found != connections_.end() ? relay_.peer_end(found->second) : nullptr;
}

bool RelayedSockets::holds_answer(FileId stand_in) const {
    const auto found = connections_.find(stand_in);
    return found != connections_.end() && relay_.holds_answer(found->second);
}

bool RelayedSockets::call_started(const Call& call) {
    if (names_.call_started(call)) return true;
    // A program that has started another by exec may bind the address again.
    if (call.is("bind")) close_listeners();
    return !listeners_.empty() && trace::may_remove(call) &&
           (!call.is("close") ||
            (call.target() != nullptr && listeners_.contains(call.target()->id)));
}

std::optional<FileId> RelayedSockets::name_accepted(const Call& call, int fd) {
    const auto listener =
        listeners_.find(trace::describe_path(proc::fd_path(call.caller.tid, call.int_arg(0))).id);
    if (listener == listeners_.end()) return std::nullopt;
    const auto waiting = unaccepted_.extract(ask_caller(
        call, context_.world, [&](Remote& remote) { return trace::peer_name(remote, fd); }));
    const FileId socket = trace::describe_path(proc::fd_path(call.caller.tid, fd)).id;
    if (!waiting) return socket;
    const auto& [names, key] = waiting.mapped();
    connections_[socket] = key;
    const std::string own = trace::address_text(names.own);
    context_.world.name_socket(socket, trace::address_text(names.peer),
                               own.starts_with("unix:") ? listener->second.local : own);
    names_.add(socket, names);
    names_.accepted(call, socket);
    return socket;
}

std::optional<FileId> RelayedSockets::call_returned(const Call& call, long result) {
    std::optional<FileId> accepted;
    if (!listeners_.empty() && trace::may_remove(call)) close_listeners();
    if (!listeners_.empty() && call.syscall->family == Family::accept && result >= 0)
        accepted = name_accepted(call, static_cast<int>(result));
    names_.call_returned(call, result);
    return accepted;
}

}  // namespace faultrun::faults
