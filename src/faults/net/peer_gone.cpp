// `peer-reset` and `peer-closed`.

#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <map>

#include "faults/calls/call_mode.hpp"
#include "faults/engine/fault_handler.hpp"
#include "faults/net/loopback.hpp"
#include "faults/net/tcp_end.hpp"
#include "faults/net/unix_end.hpp"
#include "trace/core/descriptors.hpp"

namespace faultrun::faults {

namespace {

bool is_connection(Remote& remote, int fd) {
    const int family = address_family(trace::peer_name(remote, fd));
    if (family == AF_UNIX) return trace::socket_option(remote, fd, SO_TYPE) != SOCK_DGRAM;
    const int protocol = trace::socket_option(remote, fd, SO_PROTOCOL).value_or(0);
    // Go's listeners, and so the connections that they accept, use Multipath TCP.
    return (family == AF_INET || family == AF_INET6) &&
           (protocol == IPPROTO_TCP || protocol == IPPROTO_MPTCP);
}

class PeerGone final : public FaultHandler {
public:
    PeerGone(bool reset, const Context& context) : FaultHandler(context), reset_(reset) {}

    Plan lasting_plan() const override {
        trace::Interest interest{
            trace::Interest::Among::sockets,
            trace::syscalls_of({Family::read, Family::write},
                               {"getsockopt", "getsockname", "getpeername"}),
            [this](const Target& target) { return ended_.contains(target.id); }};
        for (const sys::Syscall& syscall : sys::syscalls()) {
            if (syscall.waits != sys::Waits::none) interest.syscalls.push_back(syscall.number);
        }
        return {.interests = {interest}};
    }

    bool counts(const Call& /*call*/, const Target* target) const override {
        return target != nullptr && target->type == Target::Type::socket && target->fd >= 0 &&
               !ended_.contains(target->id);
    }

    std::optional<Firing> fire(const Call& call, const Target* target) override {
        const auto is_connected = [&](Remote& remote) { return is_connection(remote, target->fd); };
        if (!ask_caller(call, context_.world, is_connected)) return std::nullopt;
        context_.world.pause();
        end_connection(call.caller.pid, *target);
        return Firing{};
    }

    bool begin() override {
        context_.world.pause();
        for (const Held& held : selected_descriptors(Target::Type::socket))
            end_connection(held.holder.pid, held.target);
        return !ended_.empty();
    }

    Decision govern(const Call& call) override {
        Decision decision = unix_.govern(call);
        if (ended_socket(call) == nullptr) return decision;
        decision.wants_result = true;
        if (call.is("getsockname") || call.is("getpeername")) {
            name_room_[call.id] = trace::peek<socklen_t>(call.caller.tid, call.args[2]).value_or(0);
        }
        return decision;
    }

    Amended amend(const Call& call, long result) override {
        result = unix_.amend(call, result);
        const Target* socket = ended_socket(call);
        if (socket == nullptr) return {result};
        if (const auto room = name_room_.extract(call.id); room && result == 0) {
            const Names& names = ended_.at(socket->id);
            const std::string_view name = call.is("getsockname") ? names.own : names.peer;
            trace::poke_bytes(call.caller.tid, call.args[1], name.substr(0, room.mapped()));
        }
        const bool at_end = result == 0 && call.syscall->family == Family::read;
        if (result != -EPIPE && result != -ECONNRESET && !at_end) return {result};
        return {result, socket, result_of(call, result)};
    }

private:
    struct Names {
        std::string own;
        std::string peer;
    };

    const Target* ended_socket(const Call& call) const {
        if (ended_.empty() || call.syscall->fd == sys::no_arg) return nullptr;
        const auto found = std::ranges::find_if(
            *call.targets, [&](const Target& target) { return ended_.contains(target.id); });
        return found == call.targets->end() ? nullptr : &*found;
    }

    void end_connection(pid_t pid, const Target& socket) {
        // The socket is about to lose its addresses.
        socket.peer.capture();
        socket.local.capture();
        context_.world.in_process(pid, [this, socket](Remote& remote) {
            if (ended_.contains(socket.id) || !is_connection(remote, socket.fd)) return;
            const Names& names = ended_[socket.id] = {trace::own_name(remote, socket.fd),
                                                      trace::peer_name(remote, socket.fd)};
            context_.host.event_began(context_.fault, &socket);
            context_.host.caused_signal(SIGPIPE);
            context_.world.cut_transfers(socket.id);
            if (address_family(names.peer) == AF_UNIX) {
                unix_.end(remote, socket, reset_);
                if (reset_ && trace::socket_option(remote, socket.fd, SO_TYPE) != SOCK_STREAM) {
                    context_.host.notice(
                        "a SOCK_SEQPACKET connection was reset as a stream is: a real "
                        "one reports ECONNRESET to a send too, and before the messages that are "
                        "queued");
                }
            } else if (!end_tcp_connection(remote, socket.fd, reset_)) {
                context_.host.notice("the connection to " + *socket.peer +
                                     " cannot reach faultrun's loopback interface, so it was reset "
                                     "in place and its unread data was dropped");
            }
        });
    }

    bool reset_;
    std::map<FileId, Names> ended_;
    std::map<std::uint64_t, socklen_t> name_room_;
    UnixEnds unix_{context_.world};
};

}  // namespace

std::unique_ptr<FaultHandler> make(const model::PeerReset& /*spec*/, const Context& context) {
    return std::make_unique<PeerGone>(true, context);
}

std::unique_ptr<FaultHandler> make(const model::PeerClosed& /*spec*/, const Context& context) {
    return std::make_unique<PeerGone>(false, context);
}

}  // namespace faultrun::faults
