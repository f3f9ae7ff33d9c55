// How a call on a pipe, socket or the like behaves, by its flags and its descriptor's.
#pragma once

#include <cstdint>
#include <functional>

#include "trace/core/world.hpp"
#include "trace/decode/call.hpp"

namespace faultrun::faults {

/// Runs calls inside the stopped caller. The answer is false if it has been killed.
bool ask_caller(const trace::Call& call, trace::World& world,
                const std::function<bool(trace::Remote&)>& question);

enum class Protocol : std::uint8_t {
    tcp,
    udp,
    unix_stream,
    unix_seqpacket,
    unix_datagram,
    netlink,
    other,
};
Protocol protocol_of(const trace::Call& call, const trace::Target& socket, trace::World& world);

/// Whether the socket carries bytes, with no boundaries between them.
bool is_stream(const trace::Call& call, const trace::Target& socket, trace::World& world);

/// Whether the call takes from `target`, as opposed to giving to it.
bool reads_from(const trace::Call& call, const trace::Target& target);

/// The RWF_* flags of preadv2 and pwritev2, or 0.
std::uint64_t rw_flags(const trace::Call& call);

/// Whether the call returns at once if `target` is not ready.
bool is_nonblocking(const trace::Call& call, const trace::Target& target);

/// Whether an EPIPE from the call comes with SIGPIPE.
bool raises_sigpipe(const trace::Call& call, trace::World& world);

}  // namespace faultrun::faults
