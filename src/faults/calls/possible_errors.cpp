// Which errnos the kernel can give to which calls. docs/errnos.md has the same as tables.

#include <linux/futex.h>
#include <sys/sem.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "faults/calls/call_mode.hpp"
#include "faults/engine/fault_handler.hpp"
#include "sys/lookup.hpp"
#include "trace/core/timeouts.hpp"
#include "trace/decode/buffers.hpp"

namespace faultrun::faults {

namespace {

using sys::contains;
using Type = Target::Type;

constexpr int futex_lock_pi2 = 13;  // Since Linux 5.14.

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

bool has_socket_timeout(const Call& call, const Target& target, World& world) {
    return target.type == Type::socket && ask_caller(call, world, [&](Remote& remote) {
               const bool sends =
                   call.syscall->family != Family::accept && !reads_from(call, target);
               return trace::socket_timeout(remote, target.fd, sends).has_value();
           });
}

// For a call that can wait on `target`. `not_ready` is its error for when it may wait no longer.
std::optional<Obstacle> obstacle_in_mode(int error, int not_ready, const Call& call,
                                         const Target& target, World& world) {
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
                                           World& world) {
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
                                             World& world) {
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
    } else if (error == ECANCELED &&
               (proc::timer_flags(call.caller.tid, target.fd) & TFD_TIMER_CANCEL_ON_SET) != 0) {
        // Setting the clock cancels a read of such a timerfd.
        return std::nullopt;
    }
    return obstacle_in_mode(error, EAGAIN, call, target, world);
}

bool may_wait_for_semaphore(const Call& call) {
    const int count = std::clamp(call.int_arg(2), 0, trace::list_limit);
    return std::ranges::any_of(
        trace::peek_array<sembuf>(call.caller.tid, call.args[1], count),
        [](const sembuf& step) { return step.sem_op <= 0 && (step.sem_flg & IPC_NOWAIT) == 0; });
}

// The operations that cannot give all that FUTEX_WAIT can.
bool is_foreign_to_futex(int error, const Call& call) {
    const int operation = call.int_arg(1) & FUTEX_CMD_MASK;
    if (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) return false;
    // The kernel restarts a wait for a priority-inheriting lock after any signal.
    const bool inherits =
        contains(std::array{FUTEX_LOCK_PI, futex_lock_pi2, FUTEX_WAIT_REQUEUE_PI}, operation);
    return !inherits || error == EINTR;
}

std::optional<Obstacle> obstacle_to_wait(int error, const Call& call) {
    const trace::WaitCall* row = trace::find_wait_call(*call.syscall);
    if (row == nullptr) return std::nullopt;
    if (call.is("futex") && is_foreign_to_futex(error, call)) return Obstacle::call;
    if (contains(row->errors, error)) return std::nullopt;
    if (error != EINTR && error != row->timeout_error) return Obstacle::call;
    // A deadline of zero has passed on every clock.
    const bool waits = !row->name.starts_with("sem") || may_wait_for_semaphore(call);
    const std::optional<Duration> limit = waits ? row->limit_of(call) : Duration{};
    if (error == EINTR && limit == Duration{}) return Obstacle::never_waits;
    if (error != EINTR && !limit) return Obstacle::always_waits;
    return std::nullopt;
}

}  // namespace

std::optional<Obstacle> obstacle_to(int error, const Call& call, const Target* target,
                                    World& world) {
    const sys::Syscall& syscall = *call.syscall;
    if (syscall.family == Family::wait) return obstacle_to_wait(error, call);
    if (syscall.family == Family::none) {
        return unless(!contains(infallible_calls, syscall.name), Obstacle::call);
    }
    if (syscall.family == Family::spawn && syscall.paths[0].path == sys::no_arg) {
        // ENOSPC is for too many namespaces, and a thread gets none of its own.
        return unless(contains(std::array{EAGAIN, ENOMEM, EPERM, ENOSYS}, error) ||
                          (error == ENOSPC && call.family() != Family::thread),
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
    if (syscall.family == Family::list)
        return unless(target->type == Type::directory, Obstacle::invalid);
    return unless(target->is_file(), Obstacle::descriptor);
}

}  // namespace faultrun::faults
