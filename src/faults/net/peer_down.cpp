// `peer-down`: connections are really reset, and new ones go to a port that really refuses them.

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <cerrno>
#include <map>

#include "faults/net/connection_ends.hpp"
#include "faults/net/descriptor_passing.hpp"
#include "faults/net/loopback.hpp"
#include "faults/net/own_socket.hpp"
#include "faults/net/peer_event.hpp"
#include "trace/decode/address.hpp"

namespace faultrun::faults {

namespace {

class DownPeer final : public PeerEvent {
public:
    explicit DownPeer(const Context& context) : PeerEvent(context, Datagrams::Fate::refused) {}

    Decision govern(const Call& call) override {
        Decision decision = PeerEvent::govern(call);
        if (!std::holds_alternative<trace::Proceed>(decision.action)) return decision;
        const Decision ended = ends_.govern(call);
        return {ended.action, ended.wants_result || decision.wants_result};
    }

    Amended amend(const Call& call, long result) override {
        return ends_.amend(call, PeerEvent::amend(call, result).result);
    }

    std::optional<PeerOutage> outage_of(FileId socket) const override {
        return outage(socket, PeerOutage::Kind::down);
    }

private:
    std::optional<CallResult> meeting(const Call& call) const override {
        const bool is_refused =
            call.connects() || (call.target() != nullptr && !*call.target()->has_fixed_peer &&
                                protocol_of(call, *call.target(), context_.world) == Protocol::udp);
        return is_refused ? std::optional<CallResult>(CallFailure{ECONNREFUSED}) : std::nullopt;
    }

    // The port is kept, so that nobody else can come to listen on it. Null if there is none.
    const std::string* refusing_address(const std::string& like) {
        // An IPv6 socket may name an IPv4 address.
        const std::pair kind(address_family(like), trace::address_text(like).starts_with('['));
        if (!ports_.contains(kind)) {
            auto port = bind_loopback(like);
            if (!port) return nullptr;
            ports_[kind] = std::move(*port);
        }
        const std::string& address = ports_[kind].address;
        return address.size() <= like.size() ? &address : nullptr;
    }

    void cover(const Socket& socket, bool /*is_old*/) override {
        context_.world.pause();
        mark_covered(socket.target.id);
        ends_.end(socket.holder.pid, socket.target, ConnectionEnd::reset);
        if (socket.protocol != Protocol::tcp || ends_.has(socket.target.id)) return;
        const sys::Fd own = borrow_socket(context_.world, socket);
        if (tcp_state(own) != TCP_SYN_SENT) return;
        if (const std::string* address = refusing_address(remote_address(own))) {
            stop_connecting(own);
            start_connecting(own, *address);
        }
    }

    Decision connect(const Call& call, const Socket& socket) override {
        mark_covered(socket.target.id);
        const trace::NamedAddress named = trace::named_address(call);
        if (address_family(named.bytes) == AF_UNSPEC) return {};
        if (const std::string* address = refusing_address(named.bytes))
            return {trace::Rewrite{named.place, *address}};
        return {trace::Return{-ECONNREFUSED}};
    }

    ConnectionEnds ends_{context_, [](const Target& /*socket*/) {}};
    std::map<std::pair<int, bool>, LoopbackPort> ports_;
};

}  // namespace

std::unique_ptr<FaultHandler> make(const model::PeerDown& /*spec*/, const Context& context) {
    return std::make_unique<DownPeer>(context);
}

}  // namespace faultrun::faults
