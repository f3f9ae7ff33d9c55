// What /proc says of a thread. One that is gone gives empty answers.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sys/fd.hpp"
#include "sys/maps.hpp"
#include "trace/decode/call.hpp"

namespace faultrun::trace::proc {

/// "/proc/TID/`entry`"
std::string path(pid_t tid, std::string_view entry);
std::string fd_path(pid_t tid, int fd);

struct Status {
    char state = 'X';
    pid_t pid = 0;
    pid_t parent = 0;
    std::uint64_t pending = 0;  ///< For the thread or for its process.
    std::uint64_t blocked = 0;
    std::uint64_t ignored = 0;
    std::uint64_t caught = 0;
    std::uint64_t switches = 0;  ///< Grows whenever the thread has run.
    std::uint64_t sleeps = 0;    ///< How often it has gone to sleep, or stopped.

    bool blocks(int signal) const { return (blocked >> (signal - 1) & 1) != 0; }
    bool catches(int signal) const { return (caught >> (signal - 1) & 1) != 0; }
    /// Whether the kernel would drop the signal for an untraced process.
    bool ignores(int signal) const;
    bool has_signal_due() const { return (pending & ~blocked) != 0; }
};
Status status(pid_t tid);

/// How many seccomp filters the thread has. Before Linux 5.9, always 0.
int filter_count(pid_t tid);

std::string thread_name(pid_t tid);

/// An AT_* value that the kernel gave the program at its start, or 0.
std::uint64_t auxiliary(pid_t tid, std::uint64_t type);

struct CpuTime {
    Duration running{};
    Duration queued{};  ///< Ready to run, while others had the processors.
};
std::optional<CpuTime> cpu_time(pid_t tid);

/// The call in which a thread sleeps.
struct Sleep {
    int number;
    Args args;
};
/// A thread that has been woken may still show its call, until a processor takes it.
std::optional<Sleep> sleeping_in(pid_t tid);

/// Keeps two of a thread's files open, to ask many times whether it sleeps.
class SleepProbe {
public:
    explicit SleepProbe(pid_t tid);
    /// Nothing from the moment that the thread is woken.
    std::optional<Sleep> sleep() const;

private:
    sys::Fd call_file_;
    sys::Fd stat_file_;
};

std::vector<int> open_descriptors(pid_t tid);
int descriptor_table_size(pid_t tid);

/// The numbers under which the thread has one socket.
std::vector<int> socket_descriptors(pid_t tid, std::uint64_t inode);

/// The kernel's name for a socket's protocol, such as "TCPv6" or "UNIX-STREAM". Empty if unknown.
std::string socket_protocol(pid_t tid, int fd);

struct FdInfo {
    std::uint64_t position = 0;
    int flags = 0;  ///< O_*, with O_CLOEXEC.
};
FdInfo fd_info(pid_t tid, int fd);

/// Whether a timerfd is running.
bool timer_is_set(pid_t tid, int fd);
/// The TFD_TIMER_* flags that a timerfd was set with.
int timer_flags(pid_t tid, int fd);
clockid_t timer_clock(pid_t tid, int fd);
/// How many of its expiries have yet to be read.
std::int64_t timer_ticks(pid_t tid, int fd);
/// Whether the process has made POSIX timers, or seems to where the kernel does not say.
bool may_have_timers(pid_t tid);

/// One descriptor in an epoll instance's interest list.
struct EpollEntry {
    int epoll;
    int fd;
    std::uint32_t events;
    std::uint64_t data;
    std::uint64_t inode;
};
std::vector<EpollEntry> epoll_entries(pid_t tid, int epoll);
/// The same for all of the process's epoll instances.
std::vector<EpollEntry> epoll_entries(pid_t tid);

std::vector<sys::Region> mappings(pid_t tid);

/// The direct children of a process that are not yet reaped.
std::vector<pid_t> children(pid_t pid);

}  // namespace faultrun::trace::proc
