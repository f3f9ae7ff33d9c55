#include "faults/net/unix_end.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>

#include "faults/calls/call_mode.hpp"
#include "trace/core/descriptors.hpp"

namespace faultrun::faults {

namespace {

// One descriptor's bit in an fd_set of the caller's.
struct SetBit {
    pid_t tid;
    std::uint64_t set;
    int fd;

    unsigned char byte() const { return trace::peek<unsigned char>(tid, set + fd / 8).value_or(0); }
    bool get() const { return (byte() >> fd % 8 & 1) != 0; }
    void raise() const {
        trace::poke(tid, set + fd / 8, static_cast<unsigned char>(byte() | 1 << fd % 8));
    }
};

}  // namespace

void UnixEnds::end(Remote& remote, const Target& socket, bool reset) {
    remote.call(SYS_shutdown, socket.fd, SHUT_RDWR);
    error_pending_[socket.id] = reset;
}

bool UnixEnds::take_error(const Call& call) {
    const Target* socket = call.target();
    if (call.syscall->source != sys::no_arg && socket != nullptr) socket = &call.targets->back();
    const auto found = socket != nullptr ? error_pending_.find(socket->id) : error_pending_.end();
    return found != error_pending_.end() && std::exchange(found->second, false);
}

// For a call that returned 0. Unlike read, recv looks at the socket even when it asks for nothing.
bool UnixEnds::finds_queue_empty(const Call& call) const {
    return *call.bytes > 0 || (call.syscall->name.starts_with("recv") &&
                               ready_bytes(call, call.int_arg(0), world_) == 0);
}

std::uint32_t UnixEnds::missing_events(const Call& call, int fd, std::uint32_t asked) const {
    const auto target = std::ranges::find(*call.targets, fd, &Target::fd);
    if (target == call.targets->end() || !error_pending_.contains(target->id)) return 0;
    return (asked & (POLLOUT | POLLWRNORM)) | (error_pending_.at(target->id) ? POLLERR : 0);
}

// Unlike poll, select does not return for a hang-up that it finds on a descriptor to write.
Decision UnixEnds::govern_select(const Call& call) {
    std::vector<SetBit> writable;
    for (const Target& target : *call.targets) {
        const SetBit bit{call.caller.tid, call.args[2], target.fd};
        if (error_pending_.contains(target.id) && bit.get()) writable.push_back(bit);
    }
    if (writable.empty()) return {};
    long ready = -EINTR;
    world_.in_process(call.caller.pid, [&](Remote& remote) {
        ready = remote.call(SYS_pselect6, call.args[0], call.args[1], call.args[2], call.args[3],
                            remote.put(timespec{}), 0);
    });
    for (const SetBit& bit : writable) {
        if (ready < 0 || bit.get()) continue;
        bit.raise();
        ++ready;
    }
    return {trace::Return{ready}};
}

Decision UnixEnds::govern(const Call& call) {
    const auto is_ended = [&](const Target& it) { return error_pending_.contains(it.id); };
    if (error_pending_.empty() || std::ranges::none_of(*call.targets, is_ended)) return {};
    if (call.syscall->waits == sys::Waits::select) return govern_select(call);
    // A send leaves the error alone, unless it was waiting for room when the error came.
    if (call.restarted && call.syscall->family == Family::write && take_error(call)) {
        return {trace::Return{-ECONNRESET}};
    }
    return {.wants_result = true};
}

long UnixEnds::amend(const Call& call, long result) {
    if (error_pending_.empty() || result < 0) return result;
    const pid_t tid = call.caller.tid;
    if (call.syscall->waits == sys::Waits::poll && result > 0) {
        auto entries = trace::peek_array<pollfd>(tid, call.args[0], call.int_arg(1));
        for (std::size_t i = 0; i < entries.size(); ++i) {
            pollfd& entry = entries[i];
            const std::uint32_t missing = missing_events(call, entry.fd, entry.events);
            if (entry.revents == 0 || missing == 0) continue;
            entry.revents = static_cast<short>(entry.revents | missing);
            trace::poke(tid, call.args[0] + i * sizeof entry, entry);
        }
    } else if (call.syscall->waits == sys::Waits::epoll && result > 0) {
        auto events = trace::peek_array<epoll_event>(tid, call.args[1], result);
        for (const auto& entry : proc::epoll_entries(tid, call.int_arg(0))) {
            const std::uint32_t missing = missing_events(call, entry.fd, entry.events);
            for (std::size_t i = 0; missing != 0 && i < events.size(); ++i) {
                if (events[i].data.u64 != entry.data || (events[i].events & EPOLLHUP) == 0)
                    continue;
                events[i].events |= missing;
                trace::poke(tid, call.args[1] + i * sizeof events[i], events[i]);
            }
        }
    } else if (trace::reads_socket_error(call)) {
        if (take_error(call)) trace::poke(tid, call.args[3], int{ECONNRESET});
    } else if (sys::in_family(*call.syscall, Family::read)) {
        if (result == 0 && finds_queue_empty(call) && take_error(call)) return -ECONNRESET;
    }
    return result;
}

}  // namespace faultrun::faults
