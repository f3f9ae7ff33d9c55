#include "faults/net/peer_event.hpp"

#include <algorithm>

#include "faults/net/connection_ends.hpp"

namespace faultrun::faults {

namespace {

// Reading a stack takes time from the relay, and the first few tell the story.
constexpr std::size_t sockets_reported = 8;

bool has_connections(Protocol protocol) {
    return protocol == Protocol::tcp || protocol == Protocol::unix_stream ||
           protocol == Protocol::unix_seqpacket;
}

bool uses_peer(const Call& call) {
    const Family family = call.syscall->family;
    return family == Family::read || family == Family::write || family == Family::connect ||
           family == Family::accept;
}

}  // namespace

// A connection that is still being made when the event begins is known by its connect.
void PeerEvent::add_to(Plan& plan) const {
    std::ranges::copy(trace::connecting_calls(), std::back_inserter(plan.watches));
}

Plan PeerEvent::lasting_plan() const {
    trace::Interest interest{.among = trace::Interest::Among::sockets,
                             .syscalls = ConnectionEnds::watched_calls(),
                             .by_peer = true};
    std::ranges::copy(trace::syscalls_of({Family::close}), std::back_inserter(interest.syscalls));
    interest.wants = [this](const Target& it) {
        return is_covered(it.id) ||
               (has_address() ? context_.matcher.may_select_socket(it) : chosen_.contains(it.id));
    };
    Plan plan{.interests = {interest}};
    plan.add_calls(trace::syscalls_of({Family::accept}, {"bind", "listen"}));
    plan.add_calls(BorrowedSockets::other_closing_calls());
    return plan;
}

bool PeerEvent::counts(const Call& call, const Target* target) const {
    if (target == nullptr || target->type != Target::Type::socket || target->fd < 0) return false;
    if (has_address() ? is_active_ : chosen_.contains(target->id) || is_covered(target->id))
        return false;
    const Protocol protocol = protocol_of(call, *target, context_.world);
    if (has_address()) return has_connections(protocol) || protocol == Protocol::udp;
    if (!context_.matcher.selector().default_calls) return true;
    // Runtimes try Unix sockets that are seldom there, and an idle server waits in accept.
    if (call.connects()) return protocol == Protocol::tcp;
    return has_connections(protocol) && call.syscall->family != Family::accept;
}

void PeerEvent::start() {
    if (!std::exchange(is_active_, true)) began_ = context_.world.now();
}

std::optional<Firing> PeerEvent::fire(const Call& call, const Target* target) {
    target->peer.capture();
    if (has_address()) {
        begin();
    } else {
        if (!has_connections(protocol_of(call, *target, context_.world))) return std::nullopt;
        start();
        context_.host.event_began(context_.fault, target);
        const bool accepts = call.syscall->family == Family::accept;
        (accepts ? accepting_ : chosen_).insert(target->id);
        if (!accepts && !call.connects()) offer({call.caller, *target}, true);
    }
    reported_.insert(target->id);
    return Firing{.result = meeting(call)};
}

void PeerEvent::after_recording(const Call& /*call*/) {
    is_touched_ = has_address() || !chosen_.empty();
    is_touched_ ? context_.host.touched(context_.fault) : context_.host.untouched(context_.fault);
}

bool PeerEvent::begin() {
    context_.world.pause();
    start();
    if (has_address()) context_.host.event_began(context_.fault, nullptr);
    for (const Held& held : selected_descriptors(Target::Type::socket)) {
        if (!has_address()) {
            if (!ask_process(held.holder.pid, context_.world,
                             [&](Remote& it) { return is_connection(it, held.target.fd); }))
                continue;
            held.target.peer.capture();
            if (chosen_.insert(held.target.id).second)
                context_.host.event_began(context_.fault, &held.target);
        }
        offer(held, true);
    }
    is_active_ = has_address() || !chosen_.empty();
    if (is_active_) context_.host.untouched(context_.fault);
    return is_active_;
}

void PeerEvent::end() {
    is_active_ = false;
    datagrams_.end();
}

void PeerEvent::finish() {
    datagrams_.finish();
}

void PeerEvent::process_ended() {
    datagrams_.borrowed().find_closed();
}

bool PeerEvent::selects(const Caller& holder, const Target& socket) const {
    if (socket.type != Target::Type::socket || socket.fd < 0) return false;
    if (!has_address()) return chosen_.contains(socket.id);
    return context_.matcher.selects_process(holder) && context_.matcher.selects_target(socket);
}

void PeerEvent::mark_covered(FileId socket) {
    covered_.try_emplace(socket, context_.world.now());
}

void PeerEvent::give_up(const Socket& socket) {
    // A process that has been killed meanwhile has lost nothing.
    if (proc::socket_protocol(socket.holder.tid, socket.target.fd).empty()) return;
    if (!covered_.try_emplace(socket.target.id, Time::max()).second) return;
    context_.host.cannot_imitate("a socket of process " + socket.holder.process +
                                 " was out of faultrun's reach, so its peer went on as usual");
}

std::optional<PeerOutage> PeerEvent::outage(FileId socket, PeerOutage::Kind kind) const {
    const auto found = covered_.find(socket);
    if (!is_active_ || found == covered_.end() || found->second == Time::max()) return std::nullopt;
    return PeerOutage{kind, context_.fault, has_address() ? began_ : found->second};
}

void PeerEvent::offer(const Held& held, bool is_old) {
    if (is_covered(held.target.id)) return;
    const Socket socket{held, protocol_of(held.holder, held.target, context_.world)};
    if (has_connections(socket.protocol)) return cover(socket, is_old);
    if (socket.protocol != Protocol::udp) return;
    datagrams_.cover(held) ? mark_covered(held.target.id) : give_up(socket);
}

void PeerEvent::meet(const Call& call, const Target& socket) {
    if (!std::exchange(is_touched_, true)) context_.host.touched(context_.fault);
    const auto result = meeting(call);
    if (result && reported_.size() < sockets_reported && reported_.insert(socket.id).second)
        context_.host.injected(context_.fault, call, &socket, *result, 0);
}

// An event loop's wait is not at the place in the program that uses the socket.
void PeerEvent::meet_in_wait(const Call& call) {
    const bool is_loop = call.syscall->waits == sys::Waits::epoll;
    if (covered_.empty() || (is_touched_ && (is_loop || !reported_.empty()))) return;
    for (const Target& target : *call.targets) {
        if (!is_covered(target.id)) continue;
        if (!is_loop && call.targets->size() == 1) return meet(call, target);
        if (!std::exchange(is_touched_, true)) context_.host.touched(context_.fault);
    }
}

Decision PeerEvent::govern_socket(const Call& call, const Target& target) {
    if (is_covered(target.id) && *target.has_fixed_peer && !call.connects()) {
        if (uses_peer(call)) meet(call, target);
        return {};
    }
    if (!selects(call.caller, target)) return {};
    const Socket socket{{call.caller, target}, protocol_of(call, target, context_.world)};
    const bool is_udp = socket.protocol == Protocol::udp;
    // To connect a UDP socket sends nothing.
    if (is_udp ? call.connects() : !has_connections(socket.protocol)) return {};
    if (uses_peer(call)) meet(call, target);
    if (is_udp && call.syscall->family == Family::write) {
        mark_covered(target.id);
        return datagrams_.send(call, socket);
    }
    if (call.connects()) return connect(call, socket);
    offer(socket, false);
    return {};
}

Decision PeerEvent::govern(const Call& call) {
    Decision decision{.wants_result = datagrams_.borrowed().call_started(call)};
    if (!is_active_) return decision;
    if (call.syscall->waits != sys::Waits::none) meet_in_wait(call);
    const bool gives_socket = call.syscall->family == Family::accept || call.is("listen") ||
                              call.is("bind") || call.connects();
    if (uses_peer(call) || call.is("getsockopt")) {
        for (const Target& target : *call.targets) {
            if (target.type == Target::Type::socket) decision = govern_socket(call, target);
        }
    }
    decision.wants_result = decision.wants_result || gives_socket;
    return decision;
}

void PeerEvent::accepted(const Call& call, int fd) {
    const auto socket = context_.world.descriptor(call.caller, fd);
    if (!socket) return;
    if (call.target() != nullptr && accepting_.erase(call.target()->id) > 0) {
        chosen_.insert(socket->id);
        context_.world.activate_plan(context_.fault);
        after_recording(call);
    }
    if (selects(call.caller, *socket)) offer({call.caller, *socket}, false);
}

Amended PeerEvent::amend(const Call& call, long result) {
    datagrams_.borrowed().call_returned(call);
    if (!is_active_ || result < 0) return {result};
    if (call.syscall->family == Family::accept) {
        accepted(call, static_cast<int>(result));
    } else if (call.is("listen") || call.is("bind") || call.is("connect")) {
        const Target* socket = call.target();
        const bool is_ready = socket != nullptr && (!call.is("bind") || !*socket->has_fixed_peer);
        if (is_ready && selects(call.caller, *socket)) offer({call.caller, *socket}, false);
    }
    return {result};
}

}  // namespace faultrun::faults
