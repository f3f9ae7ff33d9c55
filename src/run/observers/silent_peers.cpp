#include "run/observers/silent_peers.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <algorithm>

#include "faults/calls/call_mode.hpp"
#include "trace/core/descriptors.hpp"
#include "trace/core/timeouts.hpp"

namespace faultrun::run {

namespace {

// The listeners, and the connections from them, that no fault has silenced.
std::vector<int> other_clients(const LaunchContext& context, const trace::Caller& server) {
    std::vector<int> fds;
    for (const trace::Target& target : context.tracer.descriptors(server)) {
        if (context.listener_of(target) != nullptr && !context.injector->outage_of(target.id))
            fds.push_back(target.fd);
    }
    return fds;
}

}  // namespace

void add_silent_peer(LaunchContext& context, const trace::Call& call, Wait& wait) {
    trace::Tracer& tracer = context.tracer;
    for (const trace::Target& socket : *call.targets) {
        const auto outage = context.injector->outage_of(socket.id);
        if (!outage || outage->kind != faults::PeerOutage::Kind::silent) continue;
        Silence silence{outage->fault, context.now() - (tracer.now() - outage->since)};
        const std::vector<int> others = other_clients(context, call.caller);
        const auto look_inside = [&](trace::Remote& remote) {
            silence.has_kernel_timer =
                trace::socket_option(remote, socket.fd, SO_KEEPALIVE) == 1 ||
                trace::socket_option(remote, socket.fd, TCP_USER_TIMEOUT, IPPROTO_TCP) > 0;
            silence.holds_up_others = std::ranges::any_of(
                others, [&](int fd) { return trace::poll_now(remote, fd, POLLIN) == POLLIN; });
            const bool sends = !faults::reads_from(call, socket);
            if (call.syscall->waits == sys::Waits::none)
                wait.has_timeout = trace::socket_timeout(remote, socket.fd, sends).has_value();
        };
        if (!tracer.has_own_filter(call.caller.pid))
            tracer.in_process_now(call.caller.pid, look_inside);
        const auto kept = std::ranges::find(wait.files, socket.fd, &AwaitedFile::fd);
        wait.files.erase(kept != wait.files.end() ? kept : wait.files.end() - 1);
        wait.files.insert(
            wait.files.begin(),
            {.target = target_text(socket, context), .fd = socket.fd, .silence = silence});
        return;
    }
}

}  // namespace faultrun::run
