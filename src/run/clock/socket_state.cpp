#include "run/clock/socket_state.hpp"

#include <sys/socket.h>

#include "faults/net/descriptor_passing.hpp"
#include "faults/net/own_socket.hpp"
#include "trace/decode/address.hpp"

namespace faultrun::run {

namespace {

std::string_view port_in(std::string_view address) {
    return address.substr(address.rfind(':') + 1);
}

void ask_kernel(const sys::Fd& socket, SocketState& state) {
    state.family = faults::get_option(socket, SOL_SOCKET, SO_DOMAIN).value_or(0);
    state.type = faults::get_option(socket, SOL_SOCKET, SO_TYPE).value_or(0);
    state.listens = faults::is_listening(socket);
    state.local = trace::address_text(faults::local_address(socket));
    state.peer = trace::address_text(faults::remote_address(socket));
    if (state.family == AF_UNIX) {
        state.peer_process =
            faults::get_option<ucred>(socket, SOL_SOCKET, SO_PEERCRED).value_or(ucred{}).pid;
    } else {
        state.tcp = tcp_info_of(socket);
    }
}

}  // namespace

bool is_on_loopback(const std::string& address) {
    return address.starts_with("127.") || address.starts_with("[::1]");
}

bool SocketState::is_peer_of(const SocketState& other) const {
    if (type != other.type || other.peer.empty()) return false;
    if (!peer.empty() || tcp) return local == other.peer && peer == other.local;
    const bool is_on_all = local.starts_with("0.0.0.0:") || local.starts_with("[::]:");
    return local == other.peer ||
           (is_on_all && is_on_loopback(other.peer) && port_in(local) == port_in(other.peer));
}

void with_socket(const SocketState& state, trace::FileId id,
                 const std::function<void(const sys::Fd&)>& use) {
    if (state.outage && state.outage->socket != nullptr) return use(*state.outage->socket);
    if (const sys::Fd copy = faults::take_by_pidfd(state.holder, state.fd, id)) use(copy);
}

SocketState socket_state(const LaunchContext& context, pid_t pid, int fd, trace::FileId id) {
    SocketState state{pid, fd, context.injector->outage_of(id)};
    const sys::Fd* real = context.injector->relayed_socket(id);
    state.is_relayed = real != nullptr;
    if (real != nullptr) {
        ask_kernel(*real, state);
    } else {
        with_socket(state, id, [&](const sys::Fd& socket) { ask_kernel(socket, state); });
    }
    return state;
}

}  // namespace faultrun::run
