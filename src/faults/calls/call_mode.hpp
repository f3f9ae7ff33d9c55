// How a call on a pipe, socket or the like behaves, by its flags and its descriptor's.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>

#include "faults/engine/trace_types.hpp"

namespace faultrun::faults {

/// Runs calls inside a process that has a stopped thread. The answer is false, 0 or empty if it
/// has none, as when it has been killed.
template <class Question, class Answer = std::invoke_result_t<Question, Remote&>>
Answer ask_process(pid_t pid, World& world, const Question& question) {
    // The job may then be kept until after the question is gone.
    const auto answer = std::make_shared<Answer>();
    world.in_process(pid, [&question, awaited = std::weak_ptr(answer)](Remote& remote) {
        if (const auto place = awaited.lock()) *place = question(remote);
    });
    return std::move(*answer);
}

template <class Question>
auto ask_caller(const Call& call, World& world, const Question& question) {
    return ask_process(call.caller.pid, world, question);
}

/// How many bytes wait to be read from one of the caller's descriptors.
int ready_bytes(const Call& call, int fd, World& world);

/// Makes the caller's edge-triggered epoll lists report `target` again if it is still ready.
void rearm_edges(const Call& call, const Target& target, World& world);

enum class Protocol : std::uint8_t {
    tcp,
    udp,
    unix_stream,
    unix_seqpacket,
    unix_datagram,
    netlink,
    other,
};
Protocol protocol_of(const Caller& holder, const Target& socket, World& world);
inline Protocol protocol_of(const Call& call, const Target& socket, World& world) {
    return protocol_of(call.caller, socket, world);
}

/// Whether the socket carries bytes, with no boundaries between them.
bool is_stream(const Call& call, const Target& socket, World& world);

/// Whether the call takes from `target`, as opposed to giving to it.
bool reads_from(const Call& call, const Target& target);

/// The RWF_* flags of preadv2 and pwritev2, or 0.
std::uint64_t rw_flags(const Call& call);

/// Whether the call returns at once if `target` is not ready.
bool is_nonblocking(const Call& call, const Target& target);

/// Whether an EPIPE from the call comes with SIGPIPE.
bool raises_sigpipe(const Call& call, World& world);

/// The reads and writes that the kernel never cuts short.
class WholeTransfers {
public:
    explicit WholeTransfers(World& world) : world_(world) {}

    /// Whether the stopped call moves all that it can or nothing.
    bool includes(const Call& call);

private:
    bool is_whole_on(const Call& call, const Target& target);
    bool is_whole_on_pipe(const Call& call, const Target& pipe);
    bool has_packet_writer(const Target& pipe);

    World& world_;
    std::map<FileId, bool> packet_writers_;
};

/// Why the kernel would not give an errno.
enum class Obstacle : std::uint8_t {
    call,          ///< The call has no such error.
    descriptor,    ///< It has none on this kind of descriptor.
    never_waits,   ///< The error ends a wait, and this call would not wait.
    always_waits,  ///< The error takes the place of a wait, and this call has no limit on its own.
    invalid,       ///< The call is refused, or is over, before it gets to what could fail.
};

/// Nothing if the stopped call could fail with `error` on `target`, or if that is not known.
std::optional<Obstacle> obstacle_to(int error, const Call& call, const Target* target,
                                    World& world);

}  // namespace faultrun::faults
