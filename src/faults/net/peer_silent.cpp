// `peer-silent`: the kernel really drops a TCP socket's packets. A socket whose packets it cannot
// drop goes through the relay, which passes nothing on.

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <map>
#include <thread>

#include "faults/net/descriptor_passing.hpp"
#include "faults/net/own_socket.hpp"
#include "faults/net/packet_drop.hpp"
#include "faults/net/relaying_event.hpp"

namespace faultrun::faults {

namespace {

constexpr Duration longest_delivery = std::chrono::seconds(10);

bool has_undelivered_data(const sys::Fd& socket) {
    int size = 0;
    return tcp_state(socket) != TCP_CLOSE && ::ioctl(socket.get(), SIOCOUTQ, &size) == 0 &&
           size > 0;
}

bool has_kernel_timer(const sys::Fd& socket) {
    return get_option(socket, SOL_SOCKET, SO_KEEPALIVE) == 1 ||
           get_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT).value_or(0) > 0;
}

class SilentPeer final : public RelayingEvent {
public:
    SilentPeer(bool both_ways, const Context& context)
        : RelayingEvent(context, {.holds_in = true, .holds_out = both_ways},
                        both_ways ? Datagrams::Fate::lost : Datagrams::Fate::delivered),
          both_ways_(both_ways) {}
    ~SilentPeer() override { reset_all(); }

    void end() override {
        RelayingEvent::end();
        while (!dropping_.empty()) release(dropping_.begin()->first);
    }

    // What the program sent into a silence that would never have ended must not arrive now.
    void finish() override {
        RelayingEvent::finish();
        if (is_active() && both_ways_ && !context_.timing.time_limit()) return reset_all();
        // A retransmission can take as long again as the silence did.
        const Duration patience = std::min(
            std::chrono::seconds(1) + (is_active() ? context_.world.now() - began() : Duration{}),
            longest_delivery);
        deliver(patience);
        relayed_.relay().flush(patience);
    }

    Decision govern(const Call& call) override {
        Decision decision = RelayingEvent::govern(call);
        decision.wants_result = borrowed_.call_started(call) || decision.wants_result;
        return decision;
    }

    Amended amend(const Call& call, long result) override {
        borrowed_.call_returned(call);
        return RelayingEvent::amend(call, result);
    }

    void process_ended() override {
        RelayingEvent::process_ended();
        borrowed_.find_closed();
    }

    std::optional<PeerOutage> outage_of(FileId socket) const override {
        auto silence = outage(socket, PeerOutage::Kind::silent);
        if (silence && dropping_.contains(socket)) silence->socket = &borrowed_.at(socket);
        return silence;
    }

private:
    struct Dropping {
        std::string peer;  ///< Set if packets are dropped both ways.
        bool is_closed = false;
    };

    std::optional<CallResult> meeting(const Call& /*call*/) const override {
        return CallUnanswered{forever};
    }

    // Without a connection, it is enough that nothing comes in: no handshake can end.
    bool drop_packets(FileId id, const sys::Fd& own) {
        const int state = tcp_state(own);
        const bool is_connected =
            state != TCP_CLOSE && state != TCP_SYN_SENT && state != TCP_LISTEN;
        const std::string peer = both_ways_ && is_connected ? remote_address(own) : "";
        if (!(peer.empty() ? drop_incoming(own) : drop_both_ways(own, peer))) return false;
        dropping_[id] = {peer};
        mark_covered(id);
        return true;
    }

    void cover(const Socket& socket, bool is_old) override {
        const FileId id = socket.target.id;
        const bool is_tcp = socket.protocol == Protocol::tcp;
        const sys::Fd* kept = is_tcp ? borrowed_.borrow(socket) : nullptr;
        if (kept != nullptr && drop_packets(id, *kept)) return;
        borrowed_.release(id);
        sys::Fd own = borrow_socket(context_.world, socket);
        if (!own) return give_up(socket);
        const bool listens = is_listening(own);
        const bool is_connecting = tcp_state(own) == TCP_SYN_SENT;
        const bool has_timer = has_kernel_timer(own);
        if (relay(socket, std::move(own), is_old) && is_tcp) note_relay(listens, has_timer);
        if (is_connecting) note_handshake();
    }

    void note_relay(bool listens, bool has_timer) {
        if (listens) {
            return context_.host.notice(
                "the kernel would not drop a listener's packets, so its clients could connect: "
                "faultrun kept them from the program");
        }
        const sys::Fd trial(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
        if (has_timer && !(both_ways_ && drop_incoming(trial))) {
            return context_.host.cannot_imitate(
                "the kernel would not drop a connection's packets, so its keepalive and "
                "TCP_USER_TIMEOUT could not run out: see `faultrun doctor`");
        }
        context_.host.notice(
            "the kernel would not drop a connection's packets, so faultrun relayed it and held its "
            "data back");
    }

    void note_handshake() {
        context_.host.cannot_imitate(
            "the kernel would not drop a socket's packets, so its connect did not hang: see "
            "`faultrun doctor`");
    }

    // A Unix socket's connect needs no answer from the peer.
    Decision connect(const Call& /*call*/, const Socket& socket) override {
        const FileId id = socket.target.id;
        if (socket.protocol != Protocol::tcp || is_covered(id)) return {};
        const sys::Fd* own = borrowed_.borrow(socket);
        if (own != nullptr && drop_packets(id, *own)) return {};
        borrowed_.release(id);
        own == nullptr ? give_up(socket) : note_handshake();
        return {};
    }

    // Only a connection that is silent both ways has something left to send when the silence ends.
    void closed(FileId socket) {
        Dropping& dropping = dropping_.at(socket);
        dropping.is_closed = true;
        if (dropping.peer.empty() || tcp_state(borrowed_.at(socket)) == TCP_CLOSE) release(socket);
    }

    void stop_dropping(FileId socket) {
        const sys::Fd& own = borrowed_.at(socket);
        const Dropping& dropping = dropping_.at(socket);
        if (!dropping.peer.empty()) accept_both_ways(own, dropping.peer);
        // A connection inherits this from a listener that was silenced during its handshake.
        accept_incoming(own);
        if (dropping.is_closed) never_linger(own);
    }

    void release(FileId socket) {
        stop_dropping(socket);
        dropping_.erase(socket);
        borrowed_.release(socket);
    }

    // The program is gone, so this wait is in real time.
    void deliver(Duration patience) {
        const auto is_due = [&](const auto& it) {
            return !it.second.peer.empty() && has_undelivered_data(borrowed_.at(it.first));
        };
        for (auto& [socket, dropping] : dropping_) {
            dropping.is_closed = true;
            stop_dropping(socket);
        }
        const Time limit = Clock::now() + patience;
        while (Clock::now() < limit && std::ranges::any_of(dropping_, is_due))
            std::this_thread::sleep_for(std::chrono::milliseconds(2));
        while (!dropping_.empty()) release(dropping_.begin()->first);
    }

    void reset_all() {
        while (!dropping_.empty()) {
            reset_on_close(borrowed_.at(dropping_.begin()->first));
            release(dropping_.begin()->first);
        }
        relayed_.relay().reset_all();
    }

    bool both_ways_;
    std::map<FileId, Dropping> dropping_;
    BorrowedSockets borrowed_{context_.world, [this](FileId socket) { closed(socket); }};
};

}  // namespace

std::unique_ptr<FaultHandler> make(const model::PeerSilent& spec, const Context& context) {
    return std::make_unique<SilentPeer>(spec.direction == model::PeerSilent::Direction::both,
                                        context);
}

}  // namespace faultrun::faults
