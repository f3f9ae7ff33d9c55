// `peer-slow`: what the peer sends goes through the relay, which holds it for a while.

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <map>
#include <thread>

#include "faults/net/descriptor_passing.hpp"
#include "faults/net/own_socket.hpp"
#include "faults/net/packet_drop.hpp"
#include "faults/net/relaying_event.hpp"

namespace faultrun::faults {

namespace {

// About what it takes to put the relay into a connection. That work starts so much ahead of the
// handshake's end, and the program stays paused until then.
constexpr Duration time_to_relay = std::chrono::microseconds(1500);

class SlowPeer final : public RelayingEvent {
public:
    SlowPeer(Duration latency, const Context& context)
        : RelayingEvent(context, {.latency = latency}, Datagrams::Fate::late), latency_(latency) {}

    void finish() override {
        RelayingEvent::finish();
        relayed_.relay().flush(std::chrono::seconds(1));
    }

    std::optional<PeerOutage> outage_of(FileId socket) const override {
        if (!handshakes_.contains(socket) && !relayed_.holds_answer(socket) &&
            !has_late_datagram(socket))
            return std::nullopt;
        return PeerOutage{PeerOutage::Kind::late, context_.fault, began()};
    }

    bool has_something_on_its_way() const override {
        const auto is_open = [this](const auto& it) {
            return !holders_of(context_.world, it.first).empty();
        };
        return relayed_.relay().has_late_data() || datagrams().has_late_data() ||
               std::ranges::any_of(handshakes_, is_open);
    }

private:
    std::optional<CallResult> meeting(const Call& /*call*/) const override {
        return CallUnanswered{latency_};
    }

    void cover(const Socket& socket, bool is_old) override {
        if (handshakes_.contains(socket.target.id)) return;
        sys::Fd own = borrow_socket(context_.world, socket);
        own ? static_cast<void>(relay(socket, std::move(own), is_old)) : give_up(socket);
    }

    // The peer's answer is dropped, and when it is due the socket connects afresh.
    Decision connect(const Call& call, const Socket& socket) override {
        const FileId id = socket.target.id;
        if (socket.protocol != Protocol::tcp || call.restarted || is_covered(id)) return {};
        const sys::Fd own = borrow_socket(context_.world, socket);
        if (tcp_state(own) != TCP_CLOSE) return {};
        // To connect afresh would lose the data that goes with the first packet.
        if (!call.is("connect") || get_option(own, IPPROTO_TCP, TCP_FASTOPEN_CONNECT) == 1 ||
            !drop_incoming(own)) {
            context_.host.notice("peer-slow could not delay a handshake, only the data after it");
            return {};
        }
        handshakes_[id] = call.id;
        const Duration lead = std::min(latency_, time_to_relay);
        context_.world.at(context_.world.now() + latency_ - lead,
                          [this, id, lead, attempt = call.id] {
                              const Time due = Clock::now() + lead;
                              const auto found = handshakes_.find(id);
                              if (found == handshakes_.end() || found->second != attempt) return;
                              handshakes_.erase(found);
                              complete_handshake(id);
                              std::this_thread::sleep_until(due);
                          });
        return {};
    }

    void complete_handshake(FileId id) {
        // No thread may see the socket between the two attempts.
        context_.world.pause();
        const std::vector<Held> holders = holders_of(context_.world, id);
        if (holders.empty()) return;
        const Socket socket{holders.front(), Protocol::tcp};
        sys::Fd own = borrow_socket(context_.world, socket);
        if (!own) return give_up(socket);
        const std::string peer = tcp_state(own) == TCP_SYN_SENT ? remote_address(own) : "";
        if (!peer.empty()) stop_connecting(own);
        accept_incoming(own);
        if (!peer.empty()) start_connecting(own, peer);
        // A handshake with another machine is not yet over, so the next call covers that socket.
        if (is_active()) relay(socket, std::move(own), false);
    }

    Duration latency_;
    std::map<FileId, std::uint64_t> handshakes_;  ///< The connect that each socket is held in.
};

}  // namespace

std::unique_ptr<FaultHandler> make(const model::PeerSlow& spec, const Context& context) {
    return std::make_unique<SlowPeer>(spec.latency, context);
}

}  // namespace faultrun::faults
