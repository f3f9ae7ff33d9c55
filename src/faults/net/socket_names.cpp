#include "faults/net/socket_names.hpp"

#include "trace/core/memory.hpp"

namespace faultrun::faults {

namespace {

bool asks_for_address(const Call& call) {
    return call.is("getsockname") || call.is("getpeername");
}

bool asks_for_credentials(const Call& call) {
    return call.is("getsockopt") && call.int_arg(1) == SOL_SOCKET && call.int_arg(2) == SO_PEERCRED;
}

}  // namespace

bool SocketNames::call_started(const Call& call) {
    const bool gives_address = asks_for_address(call) || call.syscall->family == Family::accept;
    if (empty() || !(gives_address || asks_for_credentials(call)) || call.target() == nullptr ||
        !has(call.target()->id))
        return false;
    if (gives_address && call.args[1] != 0)
        room_[call.id] = trace::peek<socklen_t>(call.caller.tid, call.args[2]).value_or(0);
    return true;
}

void SocketNames::write_address(const Call& call, const std::string& address) {
    const auto room = room_.find(call.id);
    if (room == room_.end()) return;
    trace::poke_bytes(call.caller.tid, call.args[1], address.substr(0, room->second));
    trace::poke(call.caller.tid, call.args[2], static_cast<socklen_t>(address.size()));
}

void SocketNames::accepted(const Call& call, FileId socket) {
    write_address(call, of(socket).peer);
}

void SocketNames::call_returned(const Call& call, long result) {
    if (empty()) return;
    const bool is_answered = result == 0 && (asks_for_address(call) || asks_for_credentials(call));
    if (is_answered && call.target() != nullptr && has(call.target()->id)) {
        const SocketAddresses& names = of(call.target()->id);
        if (asks_for_address(call)) {
            write_address(call, call.is("getsockname") ? names.own : names.peer);
        } else if (names.credentials) {
            const auto size = trace::peek<socklen_t>(call.caller.tid, call.args[4]).value_or(0);
            trace::poke_bytes(call.caller.tid, call.args[3],
                              trace::bytes_of(*names.credentials).substr(0, size));
        }
    }
    room_.erase(call.id);
}

}  // namespace faultrun::faults
