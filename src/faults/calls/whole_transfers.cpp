// The reads and writes that the kernel never cuts short.

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/major.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>

#include "faults/calls/call_mode.hpp"
#include "faults/engine/fault_handler.hpp"
#include "sys/fd.hpp"
#include "sys/lookup.hpp"
#include "trace/core/remote.hpp"

namespace faultrun::faults {

namespace {

constexpr std::uint64_t rwf_atomic = 0x40;        // Since Linux 6.11.
constexpr std::uint64_t whole_random_read = 256;  // As random(4) promises.
constexpr std::size_t pipe_limit = 65536;

bool is_direct(pid_t tid, int fd) {
    return (proc::fd_info(tid, fd).flags & O_DIRECT) != 0;
}

std::string link_to(const Call& call, const Target& target) {
    return proc::fd_path(call.caller.tid, target.fd);
}

// The kernel reads each write to such a file as one whole value.
bool is_kernel_setting(const Call& call, const Target& file) {
    constexpr std::array<long, 4> types{PROC_SUPER_MAGIC, SYSFS_MAGIC, CGROUP_SUPER_MAGIC,
                                        CGROUP2_SUPER_MAGIC};
    struct statfs info {};
    return (file.path.starts_with("/proc/") || file.path.starts_with("/sys/")) &&
           ::statfs(link_to(call, file).c_str(), &info) == 0 && sys::contains(types, info.f_type);
}

// Most character devices move records, as /dev/kmsg, /dev/fuse and /dev/net/tun do.
bool is_whole_on_device(const Call& call, const Target& device, World& world) {
    struct stat info {};
    if (::stat(link_to(call, device).c_str(), &info) < 0 || S_ISBLK(info.st_mode)) return false;
    if (major(info.st_rdev) == MEM_MAJOR) {
        const unsigned number = minor(info.st_rdev);
        const bool is_random = number == 8 || number == 9;
        const bool is_kmsg = number == 11;
        return is_kmsg || (is_random && *call.bytes <= whole_random_read);
    }
    return !ask_caller(call, world, [&](Remote& remote) {
        return remote.call(SYS_ioctl, device.fd, TCGETS, remote.put(termios{})) == 0;
    });
}

// The C library catches the real-time signals below SIGRTMIN for its own use.
bool catches_a_signal(const Call& call) {
    const proc::Status status = proc::status(call.caller.tid);
    for (int signal = 1; signal <= SIGRTMAX; ++signal) {
        if (status.catches(signal) && (signal <= SIGSYS || signal >= SIGRTMIN)) return true;
    }
    return false;
}

bool is_whole_on_socket(const Call& call, const Target& socket, World& world) {
    const std::uint64_t flags = call.message_flags();
    if ((flags & (MSG_OOB | MSG_ERRQUEUE)) != 0 || !is_stream(call, socket, world)) return true;
    return (flags & MSG_WAITALL) != 0 && reads_from(call, socket) &&
           !is_nonblocking(call, socket) && !catches_a_signal(call);
}

// Whether a read of one byte would lose the rest of a packet. Nothing if the pipe is empty. Only
// the data shows it, since the read end has no flag and the writer may be gone, so it is tried on
// a copy.
std::optional<bool> begins_with_packet(const Call& call, const Target& pipe) {
    const sys::Fd source(::open(link_to(call, pipe).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    std::array<int, 2> ends{};
    if (!source || ::pipe2(ends.data(), O_NONBLOCK | O_CLOEXEC) < 0) return std::nullopt;
    const sys::Fd reader(ends[0]);
    const sys::Fd writer(ends[1]);
    std::array<char, 2> bytes{};
    if (::tee(source.get(), writer.get(), bytes.size(), SPLICE_F_NONBLOCK) != 2)
        return std::nullopt;
    return ::read(reader.get(), bytes.data(), 1) == 1 && ::read(reader.get(), bytes.data(), 1) != 1;
}

}  // namespace

bool WholeTransfers::includes(const Call& call) {
    return (rw_flags(call) & rwf_atomic) != 0 ||
           std::ranges::any_of(*call.targets,
                               [&](const Target& target) { return is_whole_on(call, target); });
}

bool WholeTransfers::is_whole_on(const Call& call, const Target& target) {
    if (target.type == Target::Type::other) return true;
    if (target.type == Target::Type::socket) return is_whole_on_socket(call, target, world_);
    // On a file the count must stay aligned, and on a pipe each write is a packet.
    if (is_direct(call.caller.tid, target.fd)) return true;
    if (target.type == Target::Type::pipe) return is_whole_on_pipe(call, target);
    if (target.type == Target::Type::device) return is_whole_on_device(call, target, world_);
    return !reads_from(call, target) && is_kernel_setting(call, target);
}

bool WholeTransfers::is_whole_on_pipe(const Call& call, const Target& pipe) {
    if (!reads_from(call, pipe)) {
        return call.syscall->buffer != sys::Buffer::transfer && *call.bytes <= PIPE_BUF;
    }
    const auto is_packet = begins_with_packet(call, pipe);
    return is_packet ? *is_packet : has_packet_writer(pipe);
}

bool WholeTransfers::has_packet_writer(const Target& pipe) {
    if (packet_writers_.size() >= pipe_limit) packet_writers_.clear();
    const auto [entry, is_new] = packet_writers_.try_emplace(pipe.id);
    if (is_new) {
        entry->second =
            std::ranges::any_of(held_descriptors(world_, Target::Type::pipe), [&](const Held& it) {
                return it.target.id == pipe.id && is_direct(it.holder.tid, it.target.fd);
            });
    }
    return entry->second;
}

}  // namespace faultrun::faults
