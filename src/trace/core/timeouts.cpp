#include "trace/core/timeouts.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>

#include "trace/core/descriptors.hpp"

namespace faultrun::trace {

namespace {

struct Row {
    std::string_view name;
    sys::Arg timeout;
    bool in_milliseconds;  // Otherwise a pointer to a timespec.
    long result;
};

constexpr std::array<Row, 7> rows{{
    {"epoll_wait", 3, true, 0},
    {"epoll_pwait", 3, true, 0},
    {"epoll_pwait2", 3, false, 0},
    {"io_getevents", 4, false, 0},
    {"rt_sigtimedwait", 2, false, -EAGAIN},
    {"semtimedop", 3, false, -EAGAIN},
    {"semop", sys::no_arg, false, 0},
}};

bool can_use_socket(const sys::Syscall& syscall) {
    using enum sys::Family;
    const sys::Family family = syscall.family;
    return family == read || family == write || family == accept || family == connect;
}

const Row* row_for(const sys::Syscall& syscall) {
    const auto* found = std::ranges::find(rows, syscall.name, &Row::name);
    return found == rows.end() ? nullptr : found;
}

Duration duration_of(long whole_seconds, Duration rest) {
    const auto longest = std::chrono::duration_cast<std::chrono::seconds>(forever);
    return std::min(std::chrono::seconds(whole_seconds), longest) + rest;
}

}  // namespace

bool has_own_timeout(const Call& call) {
    return call.syscall->buffer == sys::Buffer::none && row_for(*call.syscall) != nullptr;
}

bool may_have_timeout(const sys::Syscall& syscall) {
    return can_use_socket(syscall) || row_for(syscall) != nullptr;
}

std::vector<Watch> timed_waits() {
    std::vector<Watch> watches;
    for (const Row& row : rows) {
        const sys::Syscall* syscall = sys::find_syscall(row.name);
        if (syscall == nullptr) continue;
        Watch& watch = watches.emplace_back(Watch{syscall->number});
        if (row.in_milliseconds) watch.only_if = {row.timeout, Condition::Test::exceeds, 0};
    }
    return watches;
}

bool can_repeat_after_eintr(const Call& call) {
    if (can_use_socket(*call.syscall)) {
        return call.target() != nullptr && call.target()->type == Target::Type::socket;
    }
    return has_own_timeout(call);
}

bool can_move_more(const Call& call, Remote& remote) {
    const Target& target = *call.target();
    if (target.type != Target::Type::socket) return true;
    // A read stops at the descriptors or credentials that it brings.
    if (call.is("recvmsg") &&
        peek<msghdr>(call.caller.tid, call.args[1]).value_or(msghdr{}).msg_controllen > 0)
        return false;
    return socket_option(remote, target.fd, SO_TYPE) == SOCK_STREAM &&
           (poll_now(remote, target.fd, 0) & POLLERR) == 0 &&
           (call.syscall->family == sys::Family::read ||
            (poll_now(remote, target.fd, 0) & POLLHUP) == 0);
}

std::optional<Duration> socket_timeout(Remote& remote, int fd, bool sends) {
    const std::uint64_t value = remote.put(timeval{});
    remote.call(SYS_getsockopt, fd, SOL_SOCKET, sends ? SO_SNDTIMEO : SO_RCVTIMEO, value,
                remote.put(socklen_t{sizeof(timeval)}));
    const auto time = remote.get<timeval>(value);
    if (time.tv_sec == 0 && time.tv_usec == 0) return std::nullopt;
    return duration_of(time.tv_sec, std::chrono::microseconds(time.tv_usec));
}

std::optional<Timeout> timeout_of(const Call& call, Remote& remote) {
    if (const Row* row = row_for(*call.syscall)) {
        if (row->timeout == sys::no_arg) return std::nullopt;
        if (row->in_milliseconds) {
            const int count = call.int_arg(row->timeout);
            if (count < 0) return std::nullopt;
            return Timeout{std::chrono::milliseconds(count), row->result};
        }
        const auto time = peek<timespec>(call.caller.tid, call.args[row->timeout]);
        if (!time) return std::nullopt;
        return Timeout{duration_of(time->tv_sec, Duration(time->tv_nsec)), row->result};
    }
    if (call.target() == nullptr || call.target()->type != Target::Type::socket)
        return std::nullopt;
    const sys::Family family = call.syscall->family;
    const bool sends = family == sys::Family::write || family == sys::Family::connect;
    const auto duration = socket_timeout(remote, call.target()->fd, sends);
    if (!duration) return std::nullopt;
    const bool over_network = family == sys::Family::connect && call.target()->path.empty();
    return Timeout{*duration, over_network ? -EINPROGRESS : -EAGAIN};
}

}  // namespace faultrun::trace
