#include "faults/net/descriptor_passing.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "faults/calls/call_mode.hpp"
#include "faults/net/own_socket.hpp"
#include "trace/core/descriptors.hpp"
#include "trace/decode/decoder.hpp"

namespace faultrun::faults {

namespace {

constexpr std::size_t most_rights = 253;  // SCM_MAX_FD
constexpr int unix_datagrams = SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK;

struct OneRight {
    alignas(cmsghdr) std::array<char, CMSG_LEN(0)> header{};
    int fd = -1;
};

// A msghdr in the tracee, for one byte and one descriptor.
struct RemoteMessage {
    std::uint64_t header;
    std::uint64_t right;
};

RemoteMessage put_message(Remote& remote, int fd, std::string_view addressee = "") {
    const auto pointer = [](std::uint64_t address) {
        return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
    };
    OneRight right{.fd = fd};
    const cmsghdr part{CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(right.header.data(), &part, sizeof part);
    const std::uint64_t control = remote.put(right);
    msghdr header{};
    if (!addressee.empty()) header.msg_name = pointer(remote.put_bytes(addressee));
    header.msg_namelen = static_cast<socklen_t>(addressee.size());
    header.msg_iov = static_cast<iovec*>(pointer(remote.put(iovec{pointer(remote.put('x')), 1})));
    header.msg_iovlen = 1;
    header.msg_control = pointer(control);
    header.msg_controllen = sizeof right;
    return {remote.put(header), control};
}

// The program has its own limit by now, and the tracer may come to hold all of its connections.
void raise_descriptor_limit() {
    rlimit limit{};
    if (::getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur == limit.rlim_max) return;
    limit.rlim_cur = limit.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &limit);
}

// The tracee sends it to an abstract address. Anyone can send there, so what arrives is checked.
sys::Fd take_by_message(Remote& remote, int fd, FileId id) {
    const sys::Fd inbox(::socket(AF_UNIX, unix_datagrams, 0));
    const sockaddr unnamed{AF_UNIX};
    if (::bind(inbox.get(), &unnamed, sizeof(sa_family_t)) < 0) return {};
    const long sender = remote.call(SYS_socket, AF_UNIX, unix_datagrams, 0);
    if (sender < 0) return {};
    remote.call(SYS_sendmsg, sender, put_message(remote, fd, local_address(inbox)).header, 0);
    remote.call(SYS_close, sender);
    std::string room(1, '\0');
    for (std::vector<sys::Fd> rights; receive_message(inbox, room, rights) >= 0; rights.clear()) {
        if (rights.size() == 1 && socket_id(rights[0]) == id) return std::move(rights[0]);
    }
    return {};
}

// Returns the tracee's new descriptor, or -1.
int give(Remote& remote, pid_t pid, const sys::Fd& socket) {
    const std::uint64_t place = remote.put(std::array<int, 2>{});
    if (remote.call(SYS_socketpair, AF_UNIX, unix_datagrams, 0, place) < 0) return -1;
    const auto [receiver, sender] = remote.get<std::array<int, 2>>(place);
    const FileId id = trace::describe_path(proc::fd_path(remote.tid(), sender)).id;
    sys::Fd channel = take_by_pidfd(pid, sender, id);
    if (!channel) channel = take_by_message(remote, sender, id);
    remote.call(SYS_close, sender);
    std::vector<sys::Fd> rights;
    rights.emplace_back(::fcntl(socket.get(), F_DUPFD_CLOEXEC, 0));
    send_message(channel, "x", rights);
    const RemoteMessage message = put_message(remote, -1);
    remote.call(SYS_recvmsg, receiver, message.header, MSG_CMSG_CLOEXEC);
    remote.call(SYS_close, receiver);
    return remote.get<OneRight>(message.right).fd;
}

}  // namespace

sys::Fd take_by_pidfd(pid_t pid, int fd, FileId id) {
    const sys::Fd process(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)));
    sys::Fd copy(process ? static_cast<int>(::syscall(SYS_pidfd_getfd, process.get(), fd, 0)) : -1);
    return copy && socket_id(copy) == id ? std::move(copy) : sys::Fd();
}

sys::Fd borrow_socket(World& world, const Held& socket) {
    raise_descriptor_limit();
    const Target& target = socket.target;
    if (sys::Fd copy = take_by_pidfd(socket.holder.pid, target.fd, target.id)) return copy;
    return ask_process(socket.holder.pid, world, [&](Remote& remote) {
        return take_by_message(remote, target.fd, target.id);
    });
}

bool replace_sockets(World& world, const std::vector<Held>& places, const sys::Fd& socket) {
    bool is_done = false;
    for (const Held& place : places) {
        is_done |= ask_process(place.holder.pid, world, [&](Remote& remote) {
            const int given = give(remote, place.holder.pid, socket);
            if (given < 0) return false;
            trace::replace_descriptor(remote, place.target.fd, given);
            remote.call(SYS_close, given);
            return true;
        });
    }
    return is_done;
}

ssize_t send_message(const sys::Fd& socket, std::string_view bytes,
                     const std::vector<sys::Fd>& rights) {
    iovec data{const_cast<char*>(bytes.data()), bytes.size()};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(most_rights * sizeof(int))> control{};
    msghdr header{.msg_iov = &data, .msg_iovlen = 1};
    if (!rights.empty()) {
        header.msg_control = control.data();
        header.msg_controllen = CMSG_SPACE(rights.size() * sizeof(int));
        const cmsghdr part{CMSG_LEN(rights.size() * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
        std::memcpy(control.data(), &part, sizeof part);
        for (std::size_t i = 0; i < rights.size(); ++i) {
            const int fd = rights[i].get();
            std::memcpy(&control.at(CMSG_LEN(i * sizeof fd)), &fd, sizeof fd);
        }
    }
    const ssize_t count = ::sendmsg(socket.get(), &header, MSG_DONTWAIT | MSG_NOSIGNAL);
    return count < 0 ? -errno : count;
}

ssize_t receive_message(const sys::Fd& socket, std::string& room, std::vector<sys::Fd>& rights) {
    iovec data{room.data(), room.size()};
    // There is room for credentials too, which come first if the socket asks for them.
    alignas(cmsghdr) std::array<char, 2 * CMSG_SPACE(most_rights * sizeof(int))> control{};
    msghdr header{.msg_iov = &data,
                  .msg_iovlen = 1,
                  .msg_control = control.data(),
                  .msg_controllen = control.size()};
    const ssize_t count = ::recvmsg(socket.get(), &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (count < 0) return -errno;
    for (cmsghdr* part = CMSG_FIRSTHDR(&header); part != nullptr;
         part = CMSG_NXTHDR(&header, part)) {
        if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS) continue;
        for (std::size_t at = 0; CMSG_LEN(at + sizeof(int)) <= part->cmsg_len; at += sizeof(int)) {
            int fd = -1;
            std::memcpy(&fd, CMSG_DATA(part) + at, sizeof fd);
            rights.emplace_back(fd);
        }
    }
    return count;
}

}  // namespace faultrun::faults
