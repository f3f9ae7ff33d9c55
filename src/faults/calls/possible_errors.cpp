#include "faults/calls/possible_errors.hpp"

#include <sys/timerfd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include "faults/calls/call_mode.hpp"
#include "faults/calls/wait_errors.hpp"
#include "faults/engine/effect.hpp"
#include "sys/fd.hpp"
#include "sys/lookup.hpp"
#include "trace/core/proc.hpp"
#include "trace/core/timeouts.hpp"
#include "trace/decode/buffers.hpp"

namespace faultrun::faults {

namespace {

using sys::contains;
using sys::Family;
using trace::Call;
using trace::Target;
using Type = Target::Type;

struct SocketRow {
    Protocol protocol;
    Family family;
    bool can_wait;
    bool hears_network;
    std::array<int, 8> errors;
};

// What routing and ICMP report.
constexpr std::array network_errors{ENETUNREACH, EHOSTUNREACH, ENETDOWN,    EHOSTDOWN,
                                    ENONET,      EPROTO,       ENOPROTOOPT, EACCES};

// Any of these calls can also run out of memory or buffers.
// clang-format off
constexpr auto socket_rows = std::to_array<SocketRow>({
    {Protocol::tcp, Family::read,     true,  true,  {ECONNRESET, ECONNABORTED, ECONNREFUSED, ETIMEDOUT}},
    {Protocol::tcp, Family::write,    true,  true,  {ECONNRESET, ECONNABORTED, ECONNREFUSED, ETIMEDOUT, EPIPE}},
    {Protocol::tcp, Family::connect,  true,  true,  {ECONNRESET, ECONNABORTED, ECONNREFUSED, ETIMEDOUT, EADDRNOTAVAIL, EADDRINUSE, EPERM}},
    {Protocol::tcp, Family::accept,   true,  true,  {ECONNABORTED, EMFILE, ENFILE, EPERM}},
    {Protocol::tcp, Family::shutdown, false, false, {ENOTCONN}},

    {Protocol::udp, Family::read,     true,  true,  {ECONNREFUSED, ECONNABORTED, EMSGSIZE}},
    {Protocol::udp, Family::write,    true,  true,  {ECONNREFUSED, ECONNABORTED, EMSGSIZE, EADDRNOTAVAIL, EPERM}},
    {Protocol::udp, Family::connect,  false, false, {ENETUNREACH, EHOSTUNREACH, EADDRNOTAVAIL, EACCES, EPERM}},

    {Protocol::unix_stream, Family::read,       true, false, {ECONNRESET}},
    {Protocol::unix_stream, Family::write,      true, false, {ECONNRESET, EPIPE, ETOOMANYREFS}},
    {Protocol::unix_stream, Family::connect,    true, false, {ECONNREFUSED, ENOENT, ENOTDIR, ELOOP, EACCES, EPERM, EPROTOTYPE, ENFILE}},
    {Protocol::unix_stream, Family::accept,     true, false, {ECONNABORTED, EMFILE, ENFILE}},

    {Protocol::unix_seqpacket, Family::read,    true, false, {ECONNRESET}},
    {Protocol::unix_seqpacket, Family::write,   true, false, {ECONNRESET, EPIPE, ETOOMANYREFS, EMSGSIZE}},
    {Protocol::unix_seqpacket, Family::connect, true, false, {ECONNREFUSED, ENOENT, ENOTDIR, ELOOP, EACCES, EPERM, EPROTOTYPE, ENFILE}},
    {Protocol::unix_seqpacket, Family::accept,  true, false, {ECONNABORTED, EMFILE, ENFILE}},

    {Protocol::unix_datagram, Family::read,     true,  false, {ECONNRESET}},
    {Protocol::unix_datagram, Family::write,    true,  false, {ECONNREFUSED, ENOTCONN, EPIPE, ETOOMANYREFS, EMSGSIZE, ENOENT, EACCES, EPERM}},
    {Protocol::unix_datagram, Family::connect,  false, false, {ECONNREFUSED, ENOENT, ENOTDIR, ELOOP, EACCES, EPERM, EPROTOTYPE}},

    {Protocol::netlink, Family::read,    true,  false, {}},
    {Protocol::netlink, Family::write,   true,  false, {EPERM, EMSGSIZE}},
    {Protocol::netlink, Family::connect, false, false, {EPERM}},
});

constexpr auto infallible_calls = std::to_array<std::string_view>({
    "getpid", "getppid", "gettid", "getuid", "geteuid", "getgid", "getegid", "getpgrp", "umask",
    "alarm", "sync", "sched_yield", "set_tid_address", "brk", "rt_sigreturn", "exit", "exit_group",
});
// clang-format on

std::optional<Obstacle> unless(bool possible, Obstacle obstacle) {
    return possible ? std::nullopt : std::optional(obstacle);
}

bool has_socket_timeout(const Call& call, const Target& target, trace::World& world) {
    return target.type == Type::socket && ask_caller(call, world, [&](trace::Remote& remote) {
               const bool sends =
                   call.syscall->family != Family::accept && !reads_from(call, target);
               return trace::socket_timeout(remote, target.fd, sends).has_value();
           });
}

// For a call that can wait on `target`. `not_ready` is its error for when it may wait no longer.
std::optional<Obstacle> obstacle_in_mode(int error, int not_ready, const Call& call,
                                         const Target& target, trace::World& world) {
    // A transfer waits for neither of two pipes if one of them is non-blocking.
    const auto forbids_wait = [&](const Target& side) {
        return (&side == &target || (side.type == Type::pipe && target.type == Type::pipe)) &&
               is_nonblocking(call, side);
    };
    if (error != EINTR && error != not_ready) return Obstacle::descriptor;
    const bool nonblocking = std::ranges::any_of(*call.targets, forbids_wait);
    if (error == EINTR) return unless(!nonblocking, Obstacle::never_waits);
    return unless(nonblocking || has_socket_timeout(call, target, world), Obstacle::always_waits);
}

std::optional<Obstacle> obstacle_on_socket(int error, const Call& call, const Target& socket,
                                           trace::World& world) {
    const Protocol protocol = protocol_of(call, socket, world);
    const Family family = socket.is_source ? Family::read : call.syscall->family;
    if (protocol == Protocol::other && error != EINTR && error != EAGAIN) return std::nullopt;
    if (protocol == Protocol::other) return obstacle_in_mode(error, EAGAIN, call, socket, world);
    const auto* row = std::ranges::find_if(socket_rows, [&](const SocketRow& it) {
        return it.protocol == protocol && it.family == family;
    });
    if (row == socket_rows.end()) return Obstacle::descriptor;
    if (error == ENOMEM || error == ENOBUFS || contains(row->errors, error) ||
        (row->hears_network && contains(network_errors, error))) {
        return std::nullopt;
    }
    if (!row->can_wait) return Obstacle::descriptor;
    const bool goes_on = protocol == Protocol::tcp && family == Family::connect;
    return obstacle_in_mode(error, goes_on ? EINPROGRESS : EAGAIN, call, socket, world);
}

// Whether setting the clock cancels a read of this timerfd.
bool is_cancelled_by_clock(const Call& call, const Target& timer) {
    constexpr std::string_view label = "settime flags:";
    const std::string info =
        sys::read_file(trace::proc::path(call.caller.tid, "fdinfo/" + std::to_string(timer.fd)))
            .value_or("");
    const std::size_t at = info.find(label);
    return at != std::string::npos &&
           (std::strtol(&info[at + label.size()], nullptr, 8) & TFD_TIMER_CANCEL_ON_SET) != 0;
}

// For a read or write of anything but a file.
bool gets_to_descriptor(const Call& call, const Target& target) {
    const sys::Syscall& syscall = *call.syscall;
    if (syscall.buffer != sys::Buffer::transfer && syscall.offset != sys::no_arg &&
        call.args[syscall.offset] != UINT64_MAX) {
        return false;
    }
    if (target.type == Type::socket) {
        // An empty send still learns of a broken connection, or is an empty datagram.
        const bool takes_flags = !trace::takes_files(call);
        return *call.bytes > 0 || takes_flags || call.is("write");
    }
    const bool for_sockets = !trace::takes_files(call) && !call.is("tee") && !call.is("vmsplice");
    return !for_sockets && *call.bytes > 0 && (call.is("vmsplice") || has_access(call));
}

std::optional<Obstacle> obstacle_to_transfer(int error, const Call& call, const Target& target,
                                             trace::World& world) {
    const bool reads = reads_from(call, target);
    if (target.is_file()) {
        return unless(trace::takes_files(call) && (reads || *target.writable), Obstacle::invalid);
    }
    if (!gets_to_descriptor(call, target)) return Obstacle::invalid;
    if (target.type == Type::socket) return obstacle_on_socket(error, call, target, world);
    if (target.type == Type::pipe) {
        if (!reads && (error == EPIPE || error == ENOMEM)) return std::nullopt;
    } else if (!reads) {
        // An eventfd would have to count to 2^64 before a write waited.
        return Obstacle::descriptor;
    } else if (error == ECANCELED && is_cancelled_by_clock(call, target)) {
        return std::nullopt;
    }
    return obstacle_in_mode(error, EAGAIN, call, target, world);
}

}  // namespace

std::optional<Obstacle> obstacle_to(int error, const Call& call, const Target* target,
                                    trace::World& world) {
    const sys::Syscall& syscall = *call.syscall;
    if (syscall.family == Family::wait) return obstacle_to_wait(error, call);
    if (syscall.family == Family::none) {
        return unless(!contains(infallible_calls, syscall.name), Obstacle::call);
    }
    if (syscall.family == Family::spawn && syscall.paths[0].path == sys::no_arg) {
        return unless(contains(std::array{EAGAIN, ENOMEM, ENOSPC, EPERM, ENOSYS}, error),
                      Obstacle::call);
    }
    if (target == nullptr) {
        return unless(syscall.fd == sys::no_arg || error == EBADF, Obstacle::invalid);
    }
    // A file system can answer with any errno, and every path leads through one.
    if (target->fd < 0) return std::nullopt;
    if (syscall.buffer != sys::Buffer::none) {
        return obstacle_to_transfer(error, call, *target, world);
    }
    if (contains(std::array{Family::connect, Family::accept, Family::shutdown}, syscall.family)) {
        if (target->type != Type::socket) return Obstacle::invalid;
        return obstacle_on_socket(error, call, *target, world);
    }
    return unless(target->is_file(), Obstacle::descriptor);
}

}  // namespace faultrun::faults
