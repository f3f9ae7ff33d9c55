#include "trace/filter/fd_creation.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>

#include "trace/core/memory.hpp"
#include "trace/core/proc.hpp"

namespace faultrun::trace {

namespace {

using sys::Family;

constexpr std::size_t control_limit = 1 << 20;
constexpr int message_limit = 1024;  // UIO_MAXIOV

// They give a file without resolving a path as open does.
constexpr std::array<std::string_view, 5> odd_openers{"open_by_handle_at", "open_tree", "mq_open",
                                                      "memfd_create", "pidfd_getfd"};

Condition equals(sys::Arg arg, std::uint64_t value) {
    return {arg, Condition::Test::int_equals, value};
}

void add_rights(pid_t tid, msghdr header, std::vector<int>& fds) {
    std::string control = peek_bytes(tid, reinterpret_cast<std::uint64_t>(header.msg_control),
                                     std::min(header.msg_controllen, control_limit));
    header.msg_control = control.data();
    header.msg_controllen = control.size();
    for (cmsghdr* part = CMSG_FIRSTHDR(&header); part != nullptr;
         part = CMSG_NXTHDR(&header, part)) {
        if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS) continue;
        const auto begin = static_cast<std::size_t>(reinterpret_cast<char*>(part) - control.data());
        const std::size_t end = std::min(begin + part->cmsg_len, control.size());
        for (std::size_t at = begin + CMSG_LEN(0); at + sizeof(int) <= end; at += sizeof(int)) {
            std::memcpy(&fds.emplace_back(), &control[at], sizeof(int));
        }
    }
}

}  // namespace

std::vector<Watch> makers_of(Interest::Among among, bool only_writable) {
    using enum Interest::Among;
    Plan plan;
    plan.add_calls(syscalls_of({}, {"pidfd_getfd"}));
    if (among == sockets) {
        plan.add_calls(syscalls_of({Family::accept}, {"socket", "socketpair"}));
        return plan.watches;
    }
    // Even a pipe with no name can be opened, through /proc.
    for (const int number : syscalls_of({Family::open})) {
        const sys::Arg flags = sys::syscall_by_number(number).flags;
        if (!only_writable || flags == sys::no_arg) {
            plan.add_calls({number});
            continue;
        }
        for (const std::uint64_t mode : {O_WRONLY, O_RDWR})
            plan.watches.push_back({number, {}, {{flags, Condition::Test::has_bits, mode}}});
    }
    if (among == pipes) plan.add_calls(syscalls_of({}, {"pipe", "pipe2"}));
    if (among == paths || among == files) {
        for (const std::string_view name : odd_openers) plan.add_calls(syscalls_of({}, {name}));
        plan.watches.push_back({.syscall = SYS_ioctl, .only_if = equals(1, TIOCGPTPEER)});
    }
    return plan.watches;
}

std::vector<Watch> copiers_of(int fd) {
    static const std::vector<int> dups = syscalls_of({}, {"dup", "dup2", "dup3"});
    std::vector<Watch> watches{{SYS_fcntl, fd, equals(1, F_DUPFD)},
                               {SYS_fcntl, fd, equals(1, F_DUPFD_CLOEXEC)}};
    for (const int number : dups) watches.push_back({number, fd});
    return watches;
}

std::vector<Watch> removers_of(int fd) {
    static const std::vector<int> placers = syscalls_of({}, {"dup2", "dup3"});
    std::vector<Watch> watches{{SYS_close, fd}, {SYS_close_range}};
    for (const int number : placers) watches.push_back({number, {}, equals(1, fd)});
    return watches;
}

bool may_remove(const Call& call) {
    const sys::Syscall& syscall = *call.syscall;
    if (syscall.family != Family::none) return syscall.family == Family::close;
    return syscall.number == SYS_close_range || call.is("dup2") || call.is("dup3");
}

std::vector<Watch> unix_socket_makers() {
    return {{.syscall = SYS_socket, .only_if = equals(0, AF_UNIX)},
            {.syscall = SYS_socketpair, .only_if = equals(0, AF_UNIX)}};
}

std::vector<Watch> receivers() {
    return {{SYS_recvmsg}, {SYS_recvmmsg}};
}

bool makes_unix_socket(const Call& call) {
    const int number = call.syscall->number;
    return (number == SYS_socket || number == SYS_socketpair) && call.int_arg(0) == AF_UNIX;
}

FdCreation fd_creation_by(const Call& call) {
    using enum FdCreation;
    const sys::Syscall& syscall = *call.syscall;
    if (syscall.family == Family::open) {
        // openat2 has ways of its own to resolve a path, and O_TMPFILE names only a folder.
        return call.is("openat2") || (open_flags(call) & O_TMPFILE) == O_TMPFILE ? made : opened;
    }
    if (syscall.family == Family::accept || syscall.number == SYS_recvmmsg) return made;
    if (syscall.number == SYS_recvmsg) {
        const auto header = peek<msghdr>(call.caller.tid, call.args[1]);
        return header && header->msg_controllen > 0 ? made : none;
    }
    if (syscall.family != Family::none) return none;
    if (call.is("dup2") || call.is("dup3")) return placed;
    if (call.is("dup")) return copied;
    if (call.is("fcntl"))
        return call.int_arg(1) == F_DUPFD || call.int_arg(1) == F_DUPFD_CLOEXEC ? copied : none;
    if (call.is("ioctl")) return call.int_arg(1) == TIOCGPTPEER ? made : none;
    const bool makes = call.is("socket") || call.is("socketpair") || call.is("pipe") ||
                       call.is("pipe2") || std::ranges::count(odd_openers, syscall.name) > 0;
    return makes ? made : none;
}

std::optional<int> number_due(const Call& call) {
    if (call.target()->type == Target::Type::missing && (open_flags(call) & O_CREAT) == 0)
        return std::nullopt;
    std::vector<int> taken = proc::open_descriptors(call.caller.tid);
    std::ranges::sort(taken);
    int due = call.is("fcntl") ? call.int_arg(2) : 0;
    for (const int fd : taken) due += fd == due ? 1 : 0;
    return due;
}

std::vector<int> created_descriptors(const Call& call, long result) {
    const pid_t tid = call.caller.tid;
    if (result < 0) return {};
    if (call.is("pipe") || call.is("pipe2")) return peek_array<int>(tid, call.args[0], 2);
    if (call.is("socketpair")) return peek_array<int>(tid, call.args[3], 2);
    std::vector<int> fds;
    if (call.is("recvmsg")) {
        add_rights(tid, peek<msghdr>(tid, call.args[1]).value_or(msghdr{}), fds);
    } else if (call.is("recvmmsg")) {
        const auto count = std::min<long>(result, message_limit);
        for (const mmsghdr& message : peek_array<mmsghdr>(tid, call.args[1], count)) {
            add_rights(tid, message.msg_hdr, fds);
        }
    } else {
        fds.push_back(static_cast<int>(result));
    }
    return fds;
}

}  // namespace faultrun::trace
