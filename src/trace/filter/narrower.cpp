#include "trace/filter/narrower.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/close_range.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "trace/core/proc.hpp"
#include "trace/core/remote.hpp"
#include "trace/filter/fd_creation.hpp"

namespace faultrun::trace {

namespace {

using Among = Interest::Among;
using Test = Condition::Test;

// After so many new descriptors in a row at numbers that were watched already, no filter is loaded
// ahead of the next.
constexpr int known_number_limit = 8;
// So many calls on wanted descriptors make it worth caching what those are.
constexpr int slow_call_limit = 256;
constexpr int filters_for_speed = 8;
// The time that libseccomp takes grows faster than the square of this.
constexpr std::size_t watches_per_filter = 1000;
// In processes and descriptors looked at. Past this, stopping at whole calls is cheaper.
constexpr std::size_t review_limit = 100000;

void append(std::vector<Watch>& watches, const std::vector<Watch>& more) {
    watches.insert(watches.end(), more.begin(), more.end());
}

bool goes_by_descriptor(int number) {
    const sys::Syscall& syscall = sys::syscall_by_number(number);
    return syscall.fd != sys::no_arg && number != SYS_connect && number != SYS_bind;
}

void add_by_descriptor(const Interest& interest, int fd, std::vector<Watch>& watches) {
    for (const int number : interest.syscalls) {
        if (goes_by_descriptor(number)) watches.push_back({number, fd});
    }
    append(watches, copiers_of(fd));
}

std::vector<Watch> whole(const Plan& plan) {
    Plan flat{plan.watches};
    for (const Interest& interest : plan.interests) flat.add_calls(interest.syscalls);
    return flat.watches;
}

// After these calls no filter can be added, descriptors come from nowhere, or a thread has its own.
std::vector<Watch> untrackable_calls() {
    return {{SYS_seccomp, {}, Condition{0, Test::int_equals, SECCOMP_SET_MODE_FILTER}},
            {SYS_prctl, {}, Condition{0, Test::int_equals, PR_SET_SECCOMP}},
            {SYS_fanotify_init},
            {SYS_unshare, {}, Condition{0, Test::has_bits, CLONE_FILES}},
            {SYS_close_range, {}, Condition{2, Test::has_bits, CLOSE_RANGE_UNSHARE}}};
}

bool is_untrackable(const Call& call) {
    switch (call.syscall->number) {
        // Libraries pass a null filter to learn what the kernel supports.
        case SYS_seccomp: return call.int_arg(0) == SECCOMP_SET_MODE_FILTER && call.args[2] != 0;
        case SYS_prctl:
            return call.int_arg(0) == PR_SET_SECCOMP ||
                   (call.int_arg(0) == PR_SET_DUMPABLE && call.args[1] == 0);
        case SYS_unshare: return (call.args[0] & CLONE_FILES) != 0;
        case SYS_close_range: return (call.args[2] & CLOSE_RANGE_UNSHARE) != 0;
        default: return call.syscall->number == SYS_fanotify_init;
    }
}

}  // namespace

std::vector<Watch> Narrower::start(Plans plans, const Invocation& invocation) {
    plans_ = std::move(plans);
    decoder_.aliases().prefer_paths_of(plans_.now);
    wide_ = whole(plans_.now);
    for (const Plan& plan : plans_.later) append(wide_, whole(plan));
    narrows_ = plans_.narrow && wide_.size() > plans_.now.watches.size() && has_room_for_chain();
    if (!narrows_) {
        // A file that was linked to another name keeps its old one in /proc through any renames.
        if (std::ranges::count(plans_.now.interests, Among::paths, &Interest::among) == 0)
            return wide_;
        Plan renames{wide_};
        renames.add_calls(syscalls_of({sys::Family::rename}));
        return renames.watches;
    }

    add_interests(plans_.now);
    std::vector<Watch> watches = standing_watches(plans_.now);
    append(watches, untrackable_calls());
    const Caller self{.pid = ::getpid(), .tid = ::getpid()};
    for (int stream = 0; stream < 3; ++stream) {
        add_watches_for(self, invocation.streams.at(stream).fd, stream, watches);
    }
    if (invocation.isolated) return watches;
    for (const int fd : proc::open_descriptors(self.tid)) {
        if (fd > STDERR_FILENO && ::fcntl(fd, F_GETFD) == 0) add_watches_for(self, fd, fd, watches);
    }
    return watches;
}

void Narrower::add_interests(const Plan& plan) {
    for (const Interest& interest : plan.interests) {
        if (std::ranges::count(interests_, &interest) > 0) continue;
        interests_.push_back(&interest);
        append(all_makers_, makers_of(interest.among, false));
    }
}

// What a plan needs in every process, whatever that holds.
std::vector<Watch> Narrower::standing_watches(const Plan& plan) const {
    Plan needs{plan.watches};
    for (const Interest& interest : plan.interests) {
        for (const int number : interest.syscalls) {
            if (!goes_by_descriptor(number)) needs.add_calls({number});
        }
        append(needs.watches, makers_of(interest.among, interest.only_writable));
        append(needs.watches, unix_socket_makers());
        if (interest.among == Among::paths) needs.add_calls(syscalls_of({sys::Family::rename}));
        // A stream that is /dev/null is known by its number alone.
        for (const int stream : interest.streams)
            add_by_descriptor(interest, stream, needs.watches);
    }
    return needs.watches;
}

// Through a Unix socket a process can get any descriptor, and send to any path.
std::vector<Watch> Narrower::unix_socket_watches() const {
    if (interests_.empty()) return {};
    std::vector<Watch> watches = receivers();
    for (const Interest* interest : interests_) {
        if (interest->among != Among::paths) continue;
        for (const int number : interest->syscalls) {
            if (number == SYS_sendmsg || number == SYS_sendmmsg) watches.push_back({number});
            if (number == SYS_sendto) watches.push_back({number, {}, {{4, Test::exceeds, 0}}});
        }
    }
    return watches;
}

bool Narrower::is_wanted(const Interest& interest, const Target& target) const {
    const auto is_it = [&](int stream) { return decoder_.is_stream(target.id, stream); };
    if (interest.among == Among::streams && std::ranges::none_of(interest.streams, is_it))
        return false;
    return !interest.wants || interest.wants(target);
}

bool Narrower::is_wanted(const Target& target) const {
    return std::ranges::any_of(interests_,
                               [&](const Interest* it) { return is_wanted(*it, target); });
}

void Narrower::add_watches_for(const Target& target, int fd, std::vector<Watch>& watches) const {
    for (const Interest* interest : interests_) {
        if (is_wanted(*interest, target)) add_by_descriptor(*interest, fd, watches);
    }
}

// For what `holder` has as `held`, and the program has as `fd`.
void Narrower::add_watches_for(const Caller& holder, int held, int fd,
                               std::vector<Watch>& watches) {
    const auto target = interests_.empty() ? std::nullopt : decoder_.descriptor(holder, held);
    if (!target) return;
    add_watches_for(*target, fd, watches);
    if (target->type != Target::Type::socket) return;
    const std::string protocol = proc::socket_protocol(holder.tid, held);
    if (protocol.empty() || protocol.starts_with("UNIX")) append(watches, unix_socket_watches());
}

// An open file's path changes with its name, or with that of any folder above it. A link
// gives it a second path.
bool Narrower::may_become_wanted(const Call& rename) const {
    if (rename.targets->size() != 2) return false;
    const auto moves = [&](const Target& from, const Target& to) {
        Target moved = from;
        moved.path = to.path;
        return std::ranges::any_of(interests_, [&](const Interest* it) {
            return it->among == Among::paths && (from.type == Target::Type::directory ||
                                                 (is_wanted(*it, moved) && !is_wanted(*it, from)));
        });
    };
    const bool exchanges = rename.is("renameat2") && (rename.args[4] & RENAME_EXCHANGE) != 0;
    return moves(rename.targets->front(), rename.targets->back()) ||
           (exchanges && moves(rename.targets->back(), rename.targets->front()));
}

// Another thread could use the new number between the call's end and its filter. To hold that
// thread would cut its own call short, so the filter goes first, for the number that is due.
void Narrower::watch_next_descriptor(Process& process, const Call& call) {
    if (process.threads == 1 || process.known_numbers >= known_number_limit) return;
    if (const auto fd = number_due(call)) watch_descriptor(process, *call.target(), *fd);
}

void Narrower::watch_descriptor(Process& process, const Target& target, int fd) {
    std::vector<Watch> watches;
    add_watches_for(target, fd, watches);
    if (cover(process, std::move(watches))) process.known_numbers = 0;
}

// Any process may have had the socket, under any number, since before it was connected.
void Narrower::watch_connection(const Target& socket) {
    const auto wants_it = [&](const Interest* it) { return it->by_peer && is_wanted(*it, socket); };
    if (!*socket.has_fixed_peer || std::ranges::none_of(interests_, wants_it)) return;
    for (const Caller& holder : world_.processes()) {
        const Task* task = tasks_.find(holder.tid);
        if (task == nullptr || task->process->wide) continue;
        for (const int fd : proc::socket_descriptors(holder.tid, socket.id.inode))
            watch_descriptor(*task->process, socket, fd);
        // The highest number says about how many were looked at.
        review_work_ += socket.fd + 1;
    }
    if (review_work_ > review_limit) review_all({});
}

bool Narrower::call_started(Task& task, const Call& call) {
    decoder_.aliases().see(call);
    // The decoder learns a peer here that the kernel names only while the connection stands.
    const Target* connected = call.connects() ? call.target() : nullptr;
    if (!narrows_ || gave_up_) return false;
    if (connected != nullptr) watch_connection(*connected);
    Process& process = *task.process;
    const bool renames = gives_name(call);
    if (renames || may_remove(call)) decoder_.cache().clear();
    if (renames) return may_become_wanted(call);
    if (process.wide || call.by_loader) return false;
    if (is_untrackable(call)) widen(process);
    if (interests_.empty() || process.wide) return false;
    if (makes_unix_socket(call)) cover(process, unix_socket_watches());

    const FdCreation creation = fd_creation_by(call);
    if (creation == FdCreation::none) {
        cache_target(process, call);
        return false;
    }
    if (creation == FdCreation::made) return true;
    const Target* target = call.target();
    if (target == nullptr) return false;
    if (!is_wanted(*target)) {
        // The kernel may find a link changed, or follow one that /proc shows only in words.
        return creation == FdCreation::opened && !target->via.empty();
    }
    if (creation == FdCreation::placed) {
        watch_descriptor(process, *target, call.int_arg(1));
        return false;
    }
    watch_next_descriptor(process, call);
    return true;
}

// A busy descriptor is worth the further filters that keep its entry in the cache true.
void Narrower::cache_target(Process& process, const Call& call) {
    TargetCache& cache = decoder_.cache();
    // With other threads, a call could come between a close's stop and its effect.
    const bool may_trust = process.threads == 1;
    if (call.syscall->buffer == sys::Buffer::none || !call.targets.is_made() ||
        (may_trust ? cache.trusts(call) : cache.has(call)) || call.target() == nullptr ||
        call.target()->fd < 0 || !is_wanted(*call.target()))
        return;
    // Whatever is wanted must be seen to arrive, if only to be read.
    std::vector<Watch> needed = all_makers_;
    if (process.filters.has(needed)) cache.remember(call);
    if (may_trust) append(needed, removers_of(call.target()->fd));
    if (process.filters.has(needed)) {
        if (may_trust) cache.trust(call);
    } else if (++slow_calls_ % slow_call_limit == 0 &&
               process.filters.added() < filters_for_speed) {
        review(process, needed);
    }
}

void Narrower::call_returned(Task& task, const Call& call, long result) {
    if (result < 0) return;
    if (gives_name(call)) return review_all({});
    Process& process = *task.process;
    std::vector<Watch> watches;
    for (const int fd : created_descriptors(call, result))
        add_watches_for(call.caller, fd, fd, watches);
    if (watches.empty()) return;
    decoder_.cache().clear();
    process.known_numbers = cover(process, std::move(watches)) ? 0 : process.known_numbers + 1;
}

void Narrower::begin(std::size_t plan) {
    if (!narrows_ || plans_.later.at(plan).empty()) return;
    add_interests(plans_.later[plan]);
    if (gave_up_) return;
    review_all(standing_watches(plans_.later[plan]));
}

// Looks at each open descriptor afresh, and again if a thread could open more while a filter
// loaded.
void Narrower::review(Process& process, const std::vector<Watch>& also) {
    for (int round = 0; round < 2 && !process.wide; ++round) {
        const auto threads = tasks_.threads_of(process.pid);
        if (threads.empty()) return;
        const Caller holder = threads.front()->caller();
        std::vector<Watch> watches = also;
        for (const int fd : proc::open_descriptors(holder.tid)) {
            add_watches_for(holder, fd, fd, watches);
            ++review_work_;
        }
        if (!cover(process, std::move(watches))) return;
    }
}

void Narrower::review_all(const std::vector<Watch>& also) {
    decoder_.cache().clear();
    gave_up_ = ++review_work_ > review_limit;
    // Stopping a process can reveal a child that was not yet known.
    std::set<pid_t> done;
    for (bool found_more = true; std::exchange(found_more, false);) {
        for (const Caller& caller : world_.processes()) {
            if (!done.insert(caller.pid).second) continue;
            found_more = true;
            const Task* task = tasks_.find(caller.tid);
            if (task != nullptr) review(*task->process, gave_up_ ? wide_ : also);
        }
    }
}

// Returns whether that took a filter.
bool Narrower::cover(Process& process, std::vector<Watch> watches) {
    watches = process.filters.lacking(std::move(watches));
    if (watches.empty() || process.wide) return false;
    stop_a_thread_(process.pid);
    queue(process, watches);
    return true;
}

void Narrower::queue(Process& process, const std::vector<Watch>& watches) {
    world_.in_process(
        process.pid, [this, &process, watches](Remote& remote) { load(process, remote, watches); });
}

void Narrower::load(Process& process, Remote& remote, std::vector<Watch> watches) {
    watches = process.filters.lacking(std::move(watches));
    if (watches.empty()) return;
    const bool behind = std::exchange(process.behind, true);
    if (behind || process.filters.is_full() || watches.size() > watches_per_filter ||
        process.filters.add(remote, watches) != 0) {
        const std::vector<Watch> rest = process.filters.lacking(wide_);
        const int error = rest.empty() ? 0 : process.filters.add(remote, rest);
        // The tracer cannot read this process's memory, nor see what its calls act on.
        if (error == EFAULT) return;
        if (error != 0) {
            throw std::runtime_error(
                fmt::format("cannot add a seccomp filter to process {}: {}. Set FAULTRUN_NARROW=0 "
                            "to do without",
                            process.lineage, std::strerror(error)));
        }
    }
    process.behind = false;
    process.wide = process.filters.has(wide_);
    if (process.wide) decoder_.cache().clear();
}

void Narrower::widen(Process& process) {
    decoder_.cache().clear();
    if (!narrows_ || process.filters.has(wide_)) {
        process.wide = true;
    } else if (!process.wide) {
        queue(process, wide_);
    }
}

void Narrower::program_started(Process& process) {
    decoder_.cache().clear();
    // What an unreadable program opens goes unseen, and the next program may inherit it.
    if (process.behind) widen(process);
    if (process.program.empty() && !process.wide) process.behind = true;
}

void Narrower::child_started(const Process& parent, Process& child) {
    // One thread may have forked just before another loaded a filter.
    if (parent.threads == 1 || child.filters.added() == 0 ||
        proc::filter_count(child.pid) >= proc::filter_count(::getpid()) + 1 + child.filters.added())
        return;
    child.filters.forget_added();
    child.wide = false;
    widen(child);
}

}  // namespace faultrun::trace
