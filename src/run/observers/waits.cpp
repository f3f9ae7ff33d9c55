#include "run/observers/waits.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <filesystem>

#include "faults/engine/effect.hpp"
#include "model/observation.hpp"
#include "run/observers/call_counter.hpp"
#include "sys/fd.hpp"
#include "sys/text.hpp"
#include "trace/core/memory.hpp"
#include "trace/core/proc.hpp"

namespace faultrun::run {

namespace {

using trace::Call;
using trace::Caller;
using trace::Target;
namespace proc = trace::proc;

constexpr std::size_t descriptors_shown = 4;

bool has_timeout(const Call& call) {
    if (call.is("poll")) return call.int_arg(2) >= 0;
    if (call.is("ppoll")) return call.args[2] != 0;
    if (call.syscall->waits == sys::Waits::select) return call.args[4] != 0;
    if (call.is("epoll_wait") || call.is("epoll_pwait")) return call.int_arg(3) >= 0;
    return call.args[3] != 0;
}

// sem_open maps a temporary file, links it to the semaphore's name and removes the first name. So
// a mapping that is marked as deleted may still have a name.
bool has_name_in_shm(pid_t tid, std::uint64_t inode) {
    std::error_code error;
    for (std::filesystem::directory_iterator entry(proc::path(tid, "root/dev/shm"), error), end;
         !error && entry != end; entry.increment(error)) {
        struct stat info {};
        if (::lstat(entry->path().c_str(), &info) == 0 && info.st_ino == inode) return true;
    }
    return static_cast<bool>(error);
}

// Any process that can map the same memory can wake a futex in it. One that `setup` left running
// may have been passed the file, or have opened it while it had a name.
bool is_reachable_from_outside(pid_t tid, std::uint64_t address, bool has_helpers) {
    return std::ranges::any_of(proc::mappings(tid), [&](const sys::Region& mapping) {
        if (address < mapping.start || address >= mapping.end || !mapping.shared) return false;
        const std::string& path = mapping.path;
        if (path == "/dev/zero (deleted)" || path.starts_with("[anon_shmem:")) return false;
        if (has_helpers) return true;
        if (path.starts_with("/memfd:")) return false;
        return std::filesystem::path(path).parent_path() != "/dev/shm" ||
               has_name_in_shm(tid, mapping.inode);
    });
}

std::string processes_text(const std::set<std::string>& lineages) {
    return fmt::format("process{} {}", lineages.size() > 1 ? "es" : "", fmt::join(lineages, ", "));
}

}  // namespace

std::string Waits::name_of(pid_t tid) const {
    const std::vector<Caller> threads = world_.threads();
    const auto found = std::ranges::find(threads, tid, &Caller::tid);
    return found == threads.end() ? "" : found->thread_id();
}

Wait Waits::on_futex(const Call& call) const {
    const pid_t tid = call.caller.tid;
    const bool is_private = (call.int_arg(1) & FUTEX_PRIVATE_FLAG) != 0;
    const int operation = call.int_arg(1) & FUTEX_CMD_MASK;
    Wait wait{"a lock or condition",
              call.is_typical() && !has_timeout(call) &&
                  (is_private || !is_reachable_from_outside(tid, call.args[0], has_helpers_))};
    // glibc's layouts: a joined thread's id is the futex itself, and a mutex records its owner.
    const auto mutex = trace::peek<pthread_mutex_t>(tid, call.args[0]).value_or(pthread_mutex_t{});
    const int value = mutex.__data.__lock;
    const int owner = mutex.__data.__owner;
    if (const std::string joined = is_private || value <= 2 ? "" : name_of(value);
        !joined.empty() && operation != FUTEX_LOCK_PI) {
        wait.text = "thread " + joined + " to end";
    } else if (owner > 0 && mutex.__data.__nusers > 0 && operation != FUTEX_WAIT_BITSET) {
        const std::string holder = name_of(owner);
        if (!holder.empty()) wait.text = "a mutex that thread " + holder + " holds";
        if (holder.empty() && value == 2) wait.text = "a mutex whose holder has ended";
    }
    if (has_timeout(call)) wait.text += model::with_a_timeout;
    return wait;
}

Wait Waits::on_pipe(const Caller& caller, const Target& pipe) {
    if (pipe.drained || inherited_.contains(pipe.id)) {
        return {target_text(pipe, directory_) + ", which leads outside"};
    }
    if (!pipes_) {
        pipes_.emplace();
        for (const auto& held : faults::held_descriptors(world_, Target::Type::pipe)) {
            const int mode = faults::access_mode(held.holder, held.target.fd);
            if (mode != O_WRONLY) (*pipes_)[held.target.id].readers.insert(held.holder.process);
            if (mode != O_RDONLY) (*pipes_)[held.target.id].writers.insert(held.holder.process);
        }
    }
    const bool reads = faults::access_mode(caller, pipe.fd) != O_WRONLY;
    const PipeHolders& holders = (*pipes_)[pipe.id];
    const std::set<std::string>& others = reads ? holders.writers : holders.readers;
    return {fmt::format("{} {} (fd {}), whose {} end is held {}", reads ? "data in" : "room in",
                        target_text(pipe, directory_), pipe.fd, reads ? "write" : "read",
                        others.empty() ? "outside" : "by " + processes_text(others)),
            pipe.path.empty() && !others.empty()};
}

Wait Waits::on_descriptor(const Caller& caller, const Target& target) {
    if (target.type == Target::Type::pipe && target.fd >= 0) return on_pipe(caller, target);
    Wait wait{target_text(target, directory_)};
    if (target.fd < 0) return wait;
    wait.text += fmt::format(" (fd {})", target.fd);
    if (target.type == Target::Type::socket && !inherited_.contains(target.id)) {
        wait.closed = true;
        wait.sockets.push_back(target.fd);
    } else if (target.type == Target::Type::other) {
        wait.closed = target.path == "[eventfd]" ||
                      (target.path == "[timerfd]" && !proc::timer_is_set(caller.tid, target.fd));
    }
    return wait;
}

Wait Waits::on_descriptors(const Call& call) {
    const bool timed = call.syscall->waits != sys::Waits::none && has_timeout(call);
    if (call.targets->empty()) return {timed ? model::a_timer : "a signal"};
    Wait all{.closed = !timed};
    std::size_t count = 0;
    for (const Target& target : *call.targets) {
        const Wait one = on_descriptor(call.caller, target);
        if (++count <= descriptors_shown) all.text += (count > 1 ? "; or " : "") + one.text;
        all.closed = all.closed && one.closed;
        all.sockets.insert(all.sockets.end(), one.sockets.begin(), one.sockets.end());
    }
    if (count > descriptors_shown)
        all.text += fmt::format("; or {} more", count - descriptors_shown);
    if (timed) all.text += model::with_a_timeout;
    return all;
}

Wait Waits::on_children(const Call& call) const {
    pid_t wanted = call.is("wait4") ? call.int_arg(0) : 0;
    if (call.is("waitid") && call.int_arg(0) == P_PID) wanted = call.int_arg(1);
    std::set<std::string> children;
    for (const Caller& process : world_.processes()) {
        const bool awaited = wanted > 0 ? process.pid == wanted
                                        : proc::status(process.tid).parent == call.caller.pid;
        if (awaited) children.insert(process.process);
    }
    if (children.empty()) return {call.is("rt_sigsuspend") ? "a signal" : "a child"};
    return {"child " + processes_text(children), true};
}

Wait Waits::on_file_lock(const Call& call) const {
    Wait wait{"a lock on " + target_text(*call.target(), directory_)};
    // "1: FLOCK  ADVISORY  WRITE 1234 fe:00:5678 0 EOF"; waiters have "->" after the number.
    const std::string locks = sys::read_file("/proc/locks").value_or("");
    for (const std::string_view line : sys::split(locks, '\n')) {
        const auto fields = sys::split(line, ' ');
        if (fields.size() < 6 ||
            !fields[5].ends_with(fmt::format(":{}", call.target()->id.inode))) {
            continue;
        }
        const std::string holder = name_of(std::atoi(std::string(fields[4]).c_str()));
        if (!holder.empty())
            return {wait.text + " that process " + holder.substr(0, holder.find(':')) + " holds"};
    }
    return wait;
}

Wait Waits::of(const Call& call) {
    using enum sys::Family;
    const sys::Family family = call.syscall->family;
    if (call.is("futex")) return on_futex(call);
    // Shells wait for their children with sigsuspend.
    if (call.is("wait4") || call.is("waitid") || call.is("rt_sigsuspend")) return on_children(call);
    if (call.syscall->name.ends_with("nanosleep") || call.is("restart_syscall"))
        return {model::a_timer};
    if (call.is("pause") || call.is("rt_sigtimedwait")) return {"a signal"};
    if (call.syscall->waits != sys::Waits::none) return on_descriptors(call);
    if (family == spawn) return {"its child to start a program"};
    if (call.target() == nullptr) return {};
    if (family == read || family == write) return on_descriptors(call);
    if (call.is("flock") || call.is("fcntl")) return on_file_lock(call);
    if (family == accept) return {fmt::format("a connection (fd {})", call.target()->fd)};
    return {target_text(*call.target(), directory_)};
}

}  // namespace faultrun::run
