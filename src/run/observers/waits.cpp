#include "run/observers/waits.hpp"

#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <filesystem>

#include "faults/engine/fault_handler.hpp"
#include "run/observers/silent_peers.hpp"
#include "sys/fd.hpp"
#include "sys/text.hpp"
#include "trace/core/memory.hpp"
#include "trace/core/proc.hpp"
#include "trace/core/timeouts.hpp"

namespace faultrun::run {

namespace {

using For = Wait::For;
using trace::Call;
using trace::Caller;
using trace::Target;
namespace proc = trace::proc;

constexpr std::size_t descriptors_kept = 4;

bool has_timeout(const Call& call) {
    const trace::WaitCall* row = trace::find_wait_call(*call.syscall);
    return row != nullptr && row->limit_of(call);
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

// The kernel's tables of sockets, as the thread's network namespace has them.
std::set<std::uint64_t> listening_inodes(pid_t tid) {
    struct Table {
        const char* file;
        std::size_t inode_column;
        std::string_view listening;  // TCP_LISTEN, or the flag __SO_ACCEPTCON.
    };
    constexpr std::size_t state_column = 3;
    std::set<std::uint64_t> inodes;
    for (const Table& table : {Table{"net/tcp", 9, "0A"}, Table{"net/tcp6", 9, "0A"},
                               Table{"net/unix", 6, "00010000"}}) {
        const std::string text = sys::read_file(proc::path(tid, table.file)).value_or("");
        for (const std::string_view line : sys::split(text, '\n')) {
            const auto fields = sys::split(line, ' ');
            if (fields.size() > table.inode_column && fields[state_column] == table.listening)
                inodes.insert(std::stoull(std::string(fields[table.inode_column])));
        }
    }
    return inodes;
}

Wait on_file(For what, std::string target, int fd = -1) {
    return {.what = what, .files = {{std::move(target), fd}}};
}

}  // namespace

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

std::optional<ThreadId> WaitAnalyser::thread_of(pid_t tid) const {
    const std::vector<Caller> threads = world_.threads();
    const auto found = std::ranges::find(threads, tid, &Caller::tid);
    return found == threads.end() ? std::nullopt : std::optional(id_of(*found));
}

WaitAnalysis WaitAnalyser::on_futex(const Call& call) const {
    const pid_t tid = call.caller.tid;
    const bool is_private = (call.int_arg(1) & FUTEX_PRIVATE_FLAG) != 0;
    const int operation = call.int_arg(1) & FUTEX_CMD_MASK;
    Wait wait{For::futex, has_timeout(call)};
    // glibc's layouts: a joined thread's id is the futex itself, and a mutex records its owner.
    const auto mutex = trace::peek<pthread_mutex_t>(tid, call.args[0]).value_or(pthread_mutex_t{});
    const int value = mutex.__data.__lock;
    const int owner = mutex.__data.__owner;
    if (const auto joined = is_private || value <= 2 ? std::nullopt : thread_of(value);
        joined && operation != FUTEX_LOCK_PI) {
        wait = {For::thread_end, wait.has_timeout, *joined};
    } else if (owner > 0 && mutex.__data.__nusers > 0 && operation != FUTEX_WAIT_BITSET) {
        const auto holder = thread_of(owner);
        if (holder) wait = {For::held_mutex, wait.has_timeout, *holder};
        if (!holder && value == 2) wait.what = For::abandoned_mutex;
    }
    return {wait, call.is_typical() && !wait.has_timeout &&
                      (is_private || !is_reachable_from_outside(tid, call.args[0], has_helpers_))};
}

WaitAnalysis WaitAnalyser::on_pipe(const Caller& caller, const Target& pipe) {
    WaitAnalysis found{on_file(For::files, target_text(pipe, context_), pipe.fd)};
    AwaitedFile& file = found.wait.files.front();
    if (pipe.drained || inherited_.contains(pipe.id)) {
        file.pipe = AwaitedFile::Pipe::leaves;
        return found;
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
    file.pipe = reads ? AwaitedFile::Pipe::data : AwaitedFile::Pipe::room;
    file.other_end.assign(others.begin(), others.end());
    found.closed = pipe.path.empty() && !others.empty();
    return found;
}

WaitAnalysis WaitAnalyser::on_descriptor(const Caller& caller, const Target& target) {
    if (target.type == Target::Type::pipe && target.fd >= 0) return on_pipe(caller, target);
    WaitAnalysis found{on_file(For::files, target_text(target, context_), target.fd)};
    if (target.fd < 0) return found;
    if (target.type == Target::Type::socket && !inherited_.contains(target.id)) {
        found.closed = true;
        found.sockets.push_back(target.fd);
    } else if (target.type == Target::Type::other) {
        found.closed = target.path == "[eventfd]" ||
                       (target.path == "[timerfd]" && !proc::timer_is_set(caller.tid, target.fd));
    }
    return found;
}

WaitAnalysis WaitAnalyser::on_descriptors(const Call& call) {
    const bool timed = call.syscall->waits != sys::Waits::none && has_timeout(call);
    if (call.targets->empty()) return {{timed ? For::timer : For::signal}};
    WaitAnalysis all{{For::files, timed}, !timed};
    for (const Target& target : *call.targets) {
        const WaitAnalysis one = on_descriptor(call.caller, target);
        if (all.wait.files.size() < descriptors_kept) all.wait.files.push_back(one.wait.files[0]);
        all.closed = all.closed && one.closed;
        all.sockets.insert(all.sockets.end(), one.sockets.begin(), one.sockets.end());
    }
    all.wait.files_left_out = call.targets->size() - all.wait.files.size();
    return all;
}

WaitAnalysis WaitAnalyser::on_children(const Call& call) const {
    pid_t wanted = call.is("wait4") ? call.int_arg(0) : 0;
    if (call.is("waitid") && call.int_arg(0) == P_PID) wanted = call.int_arg(1);
    std::set<std::string> children;
    for (const Caller& process : world_.processes()) {
        const bool awaited = wanted > 0 ? process.pid == wanted
                                        : proc::status(process.tid).parent == call.caller.pid;
        if (awaited) children.insert(process.process);
    }
    if (children.empty()) return {{call.is("rt_sigsuspend") ? For::signal : For::child}};
    return {{.what = For::child, .processes = {children.begin(), children.end()}}, true};
}

Wait WaitAnalyser::on_file_lock(const Call& call) const {
    Wait wait = on_file(For::file_lock, target_text(*call.target(), context_));
    // "1: FLOCK  ADVISORY  WRITE 1234 fe:00:5678 0 EOF"; waiters have "->" after the number.
    const std::string locks = sys::read_file("/proc/locks").value_or("");
    for (const std::string_view line : sys::split(locks, '\n')) {
        const auto fields = sys::split(line, ' ');
        if (fields.size() < 6 ||
            !fields[5].ends_with(':' + std::to_string(call.target()->id.inode)))
            continue;
        const auto holder = thread_of(std::atoi(std::string(fields[4]).c_str()));
        if (holder && wait.processes.empty()) wait.processes.push_back(holder->process);
    }
    return wait;
}

WaitAnalysis WaitAnalyser::of(const Call& call) {
    using enum sys::Family;
    const sys::Family family = call.syscall->family;
    if (call.is("futex")) return on_futex(call);
    // Shells wait for their children with sigsuspend.
    if (call.is("wait4") || call.is("waitid") || call.is("rt_sigsuspend")) return on_children(call);
    if (call.syscall->name.ends_with("nanosleep") || call.is("restart_syscall"))
        return {{For::timer}};
    if (call.is("pause") || call.is("rt_sigtimedwait")) return {{For::signal}};
    if (call.syscall->waits != sys::Waits::none) return on_descriptors(call);
    if (family == spawn) return {{For::child_exec}};
    if (call.target() == nullptr) return {};
    if (family == read || family == write) return on_descriptors(call);
    if (call.is("flock") || call.is("fcntl")) return {on_file_lock(call)};
    if (family == accept) return {on_file(For::connection, "", call.target()->fd)};
    return {on_file(For::files, target_text(*call.target(), context_))};
}

Wait WaitAnalyser::described(const Call& call) {
    Wait wait = of(call).wait;
    if (wait.what == For::files) add_silent_peer(context_, call, wait);
    if (wait.what == For::connection) wait.files.front().listens = true;
    if (wait.what != For::files || call.syscall->waits == sys::Waits::none) return wait;
    for (const Target& target : *call.targets) {
        if (target.type != Target::Type::socket) continue;
        if (!listeners_) listeners_ = listening_inodes(call.caller.tid);
        if (!listeners_->contains(target.id.inode)) continue;
        const auto kept = std::ranges::find(wait.files, target.fd, &AwaitedFile::fd);
        if (kept != wait.files.end()) {
            kept->listens = true;
        } else if (std::ranges::none_of(wait.files, &AwaitedFile::listens)) {
            wait.files.back() = {target_text(target, context_), target.fd};
            wait.files.back().listens = true;
        }
    }
    return wait;
}

}  // namespace faultrun::run
