#include "faults/net/relaying_event.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "faults/net/own_socket.hpp"

namespace faultrun::faults {

RelayingEvent::RelayingEvent(const Context& context, const RelayConditions& conditions,
                             Datagrams::Fate fate)
    : PeerEvent(context, fate, conditions.latency) {
    relayed_.set(conditions);
}

bool RelayingEvent::relay(const Socket& socket, sys::Fd own, bool is_old) {
    if (!is_listening(own) && (remote_address(own).empty() || tcp_state(own) == TCP_SYN_SENT))
        return false;
    // A thread that is blocked on the socket must start its call again, on the stand-in.
    context_.world.pause();
    const auto stand_in = relayed_.take_over(socket.target, std::move(own), is_old);
    if (!stand_in) {
        give_up(socket);
        return false;
    }
    mark_covered(socket.target.id);
    mark_covered(*stand_in);
    return true;
}

void RelayingEvent::end() {
    PeerEvent::end();
    relayed_.set({});
}

Decision RelayingEvent::govern(const Call& call) {
    Decision decision = PeerEvent::govern(call);
    decision.wants_result = relayed_.call_started(call) || decision.wants_result;
    return decision;
}

Amended RelayingEvent::amend(const Call& call, long result) {
    if (const auto accepted = relayed_.call_returned(call, result)) mark_covered(*accepted);
    return PeerEvent::amend(call, result);
}

void RelayingEvent::process_ended() {
    PeerEvent::process_ended();
    relayed_.close_listeners();
}

}  // namespace faultrun::faults
