#include "faults/calls/call_mode.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "trace/core/descriptors.hpp"

namespace faultrun::faults {

namespace {

constexpr std::uint64_t rwf_nosignal = 0x100;  // Since Linux 6.18.

bool has_type(const Caller& holder, const Target& socket, World& world, int type) {
    return ask_process(holder.pid, world, [&](Remote& remote) {
        return trace::socket_option(remote, socket.fd, SO_TYPE) == type;
    });
}

std::uint64_t splice_flags(const Call& call) {
    if (call.is("splice")) return call.args[5];
    return call.is("tee") || call.is("vmsplice") ? call.args[3] : 0;
}

}  // namespace

int ready_bytes(const Call& call, int fd, World& world) {
    return ask_caller(call, world,
                      [&](Remote& remote) { return queued_bytes(remote, fd, FIONREAD); });
}

void rearm_edges(const Call& call, const Target& target, World& world) {
    if (!target.may_block()) return;
    world.in_process(call.caller.pid,
                     [fd = target.fd](Remote& remote) { rearm_edges(remote, fd); });
}

Protocol protocol_of(const Caller& holder, const Target& socket, World& world) {
    const std::string name = proc::socket_protocol(holder.tid, socket.fd);
    if (name.starts_with("TCP") || name.starts_with("MPTCP")) return Protocol::tcp;
    if (name.starts_with("UDP")) return Protocol::udp;
    if (name == "NETLINK") return Protocol::netlink;
    if (name == "UNIX-STREAM") return Protocol::unix_stream;
    if (name != "UNIX") return Protocol::other;
    if (has_type(holder, socket, world, SOCK_DGRAM)) return Protocol::unix_datagram;
    // Before Linux 5.15, streams have this name too.
    return has_type(holder, socket, world, SOCK_SEQPACKET) ? Protocol::unix_seqpacket
                                                           : Protocol::unix_stream;
}

bool is_stream(const Call& call, const Target& socket, World& world) {
    const Protocol protocol = protocol_of(call, socket, world);
    if (protocol == Protocol::other) return has_type(call.caller, socket, world, SOCK_STREAM);
    return protocol == Protocol::tcp || protocol == Protocol::unix_stream;
}

bool reads_from(const Call& call, const Target& target) {
    // vmsplice goes whichever way its end of the pipe does.
    return call.syscall->family == Family::read || target.is_source ||
           (call.is("vmsplice") && !*target.writable);
}

std::uint64_t rw_flags(const Call& call) {
    return call.is("preadv2") || call.is("pwritev2") ? call.flags() : 0;
}

bool is_nonblocking(const Call& call, const Target& target) {
    const std::uint64_t never_waits =
        reads_from(call, target) ? MSG_DONTWAIT | MSG_ERRQUEUE | MSG_OOB : MSG_DONTWAIT;
    if ((call.message_flags() & never_waits) != 0 || (rw_flags(call) & RWF_NOWAIT) != 0 ||
        (target.type == Target::Type::pipe && (splice_flags(call) & SPLICE_F_NONBLOCK) != 0)) {
        return true;
    }
    return !call.is("vmsplice") &&
           (proc::fd_info(call.caller.tid, target.fd).flags & O_NONBLOCK) != 0;
}

bool raises_sigpipe(const Call& call, World& world) {
    if (call.syscall->family != Family::write || (call.message_flags() & MSG_NOSIGNAL) != 0 ||
        (rw_flags(call) & rwf_nosignal) != 0) {
        return false;
    }
    const Target* sink = call.target();
    return sink == nullptr || sink->type != Target::Type::socket || is_stream(call, *sink, world);
}

}  // namespace faultrun::faults
