#include "trace/core/descriptors.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>

#include "trace/core/proc.hpp"
#include "trace/decode/decoder.hpp"

namespace faultrun::trace {

namespace {

std::string socket_name(Remote& remote, int number, int fd) {
    const std::uint64_t name = remote.put(sockaddr_storage{});
    const std::uint64_t size = remote.put(socklen_t{sizeof(sockaddr_storage)});
    if (remote.call(number, fd, name, size) < 0) return "";
    return peek_bytes(remote.tid(), name, remote.get<socklen_t>(size));
}

std::vector<proc::EpollEntry> epoll_entries_for(pid_t tid, int fd) {
    const std::uint64_t inode = describe_path(proc::fd_path(tid, fd)).id.inode;
    auto entries = proc::epoll_entries(tid);
    std::erase_if(entries,
                  [&](const auto& entry) { return entry.fd != fd || entry.inode != inode; });
    return entries;
}

void control_epoll(Remote& remote, int operation, const proc::EpollEntry& entry) {
    const epoll_event event{entry.events, {.u64 = entry.data}};
    remote.call(SYS_epoll_ctl, entry.epoll, operation, entry.fd, remote.put(event));
}

}  // namespace

std::string peer_name(Remote& remote, int fd) {
    return socket_name(remote, SYS_getpeername, fd);
}

std::string own_name(Remote& remote, int fd) {
    return socket_name(remote, SYS_getsockname, fd);
}

bool reads_socket_error(const Call& call) {
    return call.is("getsockopt") && call.int_arg(1) == SOL_SOCKET && call.int_arg(2) == SO_ERROR;
}

int queued_bytes(Remote& remote, int fd, unsigned long request) {
    const std::uint64_t count = remote.put(0);
    return remote.call(SYS_ioctl, fd, request, count) < 0 ? 0 : remote.get<int>(count);
}

int poll_now(Remote& remote, int fd, short events) {
    // poll itself would overwrite what the kernel keeps to restart the thread's own sleep.
    const std::uint64_t entry = remote.put(pollfd{fd, events, 0});
    remote.call(SYS_ppoll, entry, 1, remote.put(timespec{}), 0, 0);
    return remote.get<pollfd>(entry).revents;
}

long connect_now(Remote& remote, int fd, std::uint64_t address, std::uint64_t size) {
    const long flags = remote.call(SYS_fcntl, fd, F_GETFL);
    remote.call(SYS_fcntl, fd, F_SETFL, flags | O_NONBLOCK);
    const long result = remote.call(SYS_connect, fd, address, size);
    remote.call(SYS_fcntl, fd, F_SETFL, flags);
    return result;
}

void replace_descriptor(Remote& remote, int fd, int other) {
    // epoll watches the open file, not the number.
    const auto entries = epoll_entries_for(remote.tid(), fd);
    for (const auto& entry : entries) control_epoll(remote, EPOLL_CTL_DEL, entry);
    remote.call(SYS_dup3, other, fd, proc::fd_info(remote.tid(), fd).flags & O_CLOEXEC);
    for (const auto& entry : entries) control_epoll(remote, EPOLL_CTL_ADD, entry);
}

void leave_epoll_lists(Remote& remote, int fd) {
    const std::uint64_t inode = describe_path(proc::fd_path(remote.tid(), fd)).id.inode;
    for (const auto& entry : proc::epoll_entries(remote.tid())) {
        if (entry.inode == inode) control_epoll(remote, EPOLL_CTL_DEL, entry);
    }
}

void rearm_edges(Remote& remote, int fd) {
    for (const auto& entry : epoll_entries_for(remote.tid(), fd)) {
        const bool armed = (entry.events & (EPOLLIN | EPOLLOUT)) != 0;
        if (armed && (entry.events & EPOLLET) != 0) control_epoll(remote, EPOLL_CTL_MOD, entry);
    }
}

}  // namespace faultrun::trace
