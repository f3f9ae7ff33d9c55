#include "trace/core/proc.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <csignal>
#include <cstring>
#include <memory>

#include "sys/fd.hpp"
#include "sys/text.hpp"

namespace faultrun::trace::proc {

namespace {

using sys::leading_number;

std::string read(pid_t tid, std::string_view entry) {
    return sys::read_file(path(tid, entry)).value_or("");
}

// "/proc/TID/stat" and its kin add up the whole process.
std::string own_path(pid_t tid, std::string_view entry) {
    return path(tid, fmt::format("task/{}/{}", tid, entry));
}

std::string read_own(pid_t tid, std::string_view entry) {
    return sys::read_file(own_path(tid, entry)).value_or("");
}

std::string_view after(std::string_view text, std::string_view label) {
    const auto at = text.find(label);
    return at == std::string_view::npos ? "" : text.substr(at + label.size());
}

// The number that follows `label`, or 0.
template <class T = std::uint64_t>
T field(std::string_view text, std::string_view label, int base = 10) {
    return static_cast<T>(leading_number(after(text, label), base));
}

std::string read_fdinfo(pid_t tid, int fd) {
    return read(tid, fmt::format("fdinfo/{}", fd));
}

std::vector<int> numbered_entries(const std::string& folder) {
    std::vector<int> numbers;
    const std::unique_ptr<DIR, int (*)(DIR*)> directory(::opendir(folder.c_str()), &::closedir);
    if (!directory) return numbers;
    while (const dirent* entry = ::readdir(directory.get())) {
        if (entry->d_name[0] >= '0' && entry->d_name[0] <= '9') {
            numbers.push_back(static_cast<int>(leading_number(entry->d_name)));
        }
    }
    return numbers;
}

// A server may have thousands of descriptors, so each costs only one short call.
std::vector<int> descriptors_named(pid_t tid, std::string_view name) {
    std::vector<int> fds;
    const std::unique_ptr<DIR, int (*)(DIR*)> folder(::opendir(path(tid, "fd").c_str()),
                                                     &::closedir);
    std::array<char, 64> link{};
    while (const dirent* entry = folder ? ::readdir(folder.get()) : nullptr) {
        const auto size =
            ::readlinkat(::dirfd(folder.get()), entry->d_name, link.data(), link.size());
        if (size > 0 && std::string_view(link.data(), size) == name)
            fds.push_back(static_cast<int>(leading_number(entry->d_name)));
    }
    return fds;
}

sys::Fd open_entry(const std::string& file) {
    return sys::Fd(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
}

std::optional<Sleep> read_call(const sys::Fd& call_file) {
    std::array<char, 256> text{};
    // "202 0x7f01 0x80 ...", or "running", or -1 and two addresses outside any call.
    const ssize_t size = ::pread(call_file.get(), text.data(), text.size(), 0);
    const char* end = text.data() + std::max<ssize_t>(size, 0);
    Sleep sleep{};
    auto parsed = std::from_chars(text.data(), end, sleep.number);
    for (std::uint64_t& arg : sleep.args) {
        constexpr std::ptrdiff_t prefix = 3;  // " 0x"
        if (parsed.ec != std::errc{} || end - parsed.ptr <= prefix) return std::nullopt;
        parsed = std::from_chars(parsed.ptr + prefix, end, arg, 16);
    }
    return sleep;
}

}  // namespace

std::string path(pid_t tid, std::string_view entry) {
    return fmt::format("/proc/{}/{}", tid, entry);
}

std::string fd_path(pid_t tid, int fd) {
    return fmt::format("/proc/{}/fd/{}", tid, fd);
}

bool Status::ignores(int signal) const {
    const bool by_default =
        signal == SIGCHLD || signal == SIGCONT || signal == SIGURG || signal == SIGWINCH;
    return (ignored >> (signal - 1) & 1) != 0 || (by_default && !catches(signal));
}

Status status(pid_t tid) {
    const std::string text = read(tid, "status");
    const std::string_view state = after(text, "\nState:\t");
    if (state.empty()) return {};
    const auto mask = [&](std::string_view label) { return field(text, label, 16); };
    const std::uint64_t sleeps = field(text, "\nvoluntary_ctxt_switches:");
    return {.state = state[0],
            .pid = field<pid_t>(text, "\nTgid:"),
            .parent = field<pid_t>(text, "\nPPid:"),
            .pending = mask("\nSigPnd:") | mask("\nShdPnd:"),
            .blocked = mask("\nSigBlk:"),
            .ignored = mask("\nSigIgn:"),
            .caught = mask("\nSigCgt:"),
            .switches = sleeps + field(text, "\nnonvoluntary_ctxt_switches:"),
            .sleeps = sleeps};
}

int filter_count(pid_t tid) {
    return field<int>(read(tid, "status"), "\nSeccomp_filters:");
}

std::string thread_name(pid_t tid) {
    std::string name = read(tid, "comm");
    if (!name.empty()) name.pop_back();
    return name;
}

std::uint64_t auxiliary(pid_t tid, std::uint64_t type) {
    const std::string vector = read(tid, "auxv");
    std::array<std::uint64_t, 2> item{};
    for (std::size_t at = 0; at + sizeof item <= vector.size(); at += sizeof item) {
        std::memcpy(item.data(), vector.data() + at, sizeof item);
        if (item[0] == type) return item[1];
    }
    return 0;
}

std::optional<CpuTime> cpu_time(pid_t tid) {
    const std::string scheduler = read_own(tid, "schedstat");
    if (const auto fields = sys::split(scheduler, ' '); fields.size() > 2 && fields[0] != "0") {
        return CpuTime{Duration(leading_number(fields[0])), Duration(leading_number(fields[1]))};
    }
    // Kernels without CONFIG_SCHED_INFO have clock ticks only.
    const std::string stat = read_own(tid, "stat");
    const auto fields = sys::split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
    if (fields.size() < 13) return std::nullopt;
    const Duration tick = Duration(std::chrono::seconds(1)) / ::sysconf(_SC_CLK_TCK);
    return CpuTime{
        tick * static_cast<long>(leading_number(fields[11]) + leading_number(fields[12])), {}};
}

std::optional<Sleep> sleeping_in(pid_t tid) {
    return read_call(open_entry(path(tid, "syscall")));
}

SleepProbe::SleepProbe(pid_t tid)
    : call_file_(open_entry(path(tid, "syscall"))), stat_file_(open_entry(own_path(tid, "stat"))) {}

std::optional<Sleep> SleepProbe::sleep() const {
    const auto sleep = read_call(call_file_);
    // "1234 (name) S ...", and only numbers follow.
    std::array<char, 64> start{};
    if (!sleep || ::pread(stat_file_.get(), start.data(), start.size(), 0) <= 0)
        return std::nullopt;
    const std::string_view stat(start.data(), start.size());
    return stat.substr(stat.rfind(')') + 1).starts_with(" R") ? std::nullopt : sleep;
}

std::vector<int> open_descriptors(pid_t tid) {
    return numbered_entries(path(tid, "fd"));
}

int descriptor_table_size(pid_t tid) {
    return field<int>(read(tid, "status"), "\nFDSize:");
}

std::vector<int> socket_descriptors(pid_t tid, std::uint64_t inode) {
    return descriptors_named(tid, fmt::format("socket:[{}]", inode));
}

std::string socket_protocol(pid_t tid, int fd) {
    std::array<char, 64> name{};
    ::getxattr(fd_path(tid, fd).c_str(), "system.sockprotoname", name.data(), name.size() - 1);
    return name.data();
}

FdInfo fd_info(pid_t tid, int fd) {
    const std::string text = read_fdinfo(tid, fd);
    return {field(text, "pos:"), field<int>(text, "flags:", 8)};
}

bool timer_is_set(pid_t tid, int fd) {
    return !after(read_fdinfo(tid, fd), "it_value:").starts_with(" (0, 0)");
}

int timer_flags(pid_t tid, int fd) {
    return field<int>(read_fdinfo(tid, fd), "settime flags:", 8);
}

clockid_t timer_clock(pid_t tid, int fd) {
    return field<clockid_t>(read_fdinfo(tid, fd), "clockid:");
}

std::int64_t timer_ticks(pid_t tid, int fd) {
    return field<std::int64_t>(read_fdinfo(tid, fd), "ticks:");
}

bool may_have_timers(pid_t tid) {
    if (const auto timers = sys::read_file(path(tid, "timers"))) return !timers->empty();
    // That list needs CONFIG_CHECKPOINT_RESTORE. Without it, any handler may be a timer's.
    const Status state = status(tid);
    return state.catches(SIGALRM) || state.catches(SIGUSR1) || state.catches(SIGUSR2) ||
           state.caught >> (SIGRTMIN - 1) != 0;
}

std::vector<EpollEntry> epoll_entries(pid_t tid, int epoll) {
    std::vector<EpollEntry> entries;
    const std::string text = read_fdinfo(tid, epoll);
    for (const std::string_view line : sys::split(text, '\n')) {
        if (!line.starts_with("tfd:")) continue;
        entries.push_back({.epoll = epoll,
                           .fd = field<int>(line, "tfd:"),
                           .events = field<std::uint32_t>(line, "events:", 16),
                           .data = field(line, "data:", 16),
                           .inode = field(line, "ino:", 16)});
    }
    return entries;
}

std::vector<EpollEntry> epoll_entries(pid_t tid) {
    std::vector<EpollEntry> all;
    for (const int fd : descriptors_named(tid, "anon_inode:[eventpoll]")) {
        const auto entries = epoll_entries(tid, fd);
        all.insert(all.end(), entries.begin(), entries.end());
    }
    return all;
}

std::vector<sys::Region> mappings(pid_t tid) {
    return sys::parse_maps(read(tid, "maps"));
}

std::vector<pid_t> children(pid_t pid) {
    std::vector<pid_t> found;
    if (const auto list = sys::read_file(path(pid, fmt::format("task/{}/children", pid)))) {
        for (const auto child : sys::split(*list, ' ')) {
            found.push_back(static_cast<pid_t>(leading_number(child)));
        }
        return found;
    }
    // That list needs CONFIG_PROC_CHILDREN.
    found = numbered_entries("/proc");
    std::erase_if(found, [&](pid_t other) { return status(other).parent != pid; });
    return found;
}

}  // namespace faultrun::trace::proc
