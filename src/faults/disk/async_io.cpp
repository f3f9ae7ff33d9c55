#include "faults/disk/async_io.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstddef>

#include "sys/names.hpp"

namespace faultrun::faults {

namespace {

using trace::AioRequest;
using trace::CompletionRing;

// Whether the kernel passes the request on to its file.
bool is_accepted(const AioRequest& request, int flags) {
    if (request.family == Family::none || (flags & O_PATH) != 0) return false;
    if (request.family == Family::sync) return true;
    return request.block.aio_offset >= 0 && request.bytes() > 0 &&
           (flags & O_ACCMODE) != (request.family == Family::read ? O_WRONLY : O_RDONLY);
}

void shorten(pid_t tid, const AioRequest& request, std::uint64_t bytes, trace::Patches& patches) {
    std::uint64_t count = bytes;
    if (request.is_vector && bytes > 0) {
        for (count = 0; bytes > request.buffers[count].size; ++count)
            bytes -= request.buffers[count].size;
        patches.apply(
            tid, request.block.aio_buf + count * sizeof(trace::Span) + offsetof(trace::Span, size),
            trace::bytes_of(bytes));
        ++count;
    }
    patches.apply(tid, request.address + offsetof(iocb, aio_nbytes), trace::bytes_of(count));
}

void empty(pid_t tid, const AioRequest& request, int flags, trace::Patches& patches) {
    if (request.family != Family::sync) return shorten(tid, request, 0, patches);
    const std::uint16_t opcode = (flags & O_ACCMODE) == O_WRONLY ? IOCB_CMD_PWRITE : IOCB_CMD_PREAD;
    patches.apply(tid, request.address + offsetof(iocb, aio_lio_opcode), trace::bytes_of(opcode));
}

}  // namespace

bool AsyncIo::concerns(const Call& call) {
    const int number = call.syscall->number;
    return number == SYS_io_submit || number == SYS_io_getevents || number == SYS_io_pgetevents;
}

Decision AsyncIo::govern(const Call& call, const Judge& judge) {
    if (call.syscall->number != SYS_io_submit) return {.wants_result = true};
    const pid_t tid = call.caller.tid;
    // A call that was held back is judged afresh.
    if (call.restarted) amend_submission(call, 0);
    const auto ring = trace::peek<CompletionRing>(tid, call.args[0]);
    if (!ring) return {};
    long position = -1;
    for (const AioRequest& request : trace::aio_requests(call)) {
        ++position;
        forget(call, request.address);
        const auto file = std::ranges::find(
            *call.targets, static_cast<int>(request.block.aio_fildes), &Target::fd);
        if (file == call.targets->end()) break;
        const int flags = proc::fd_info(tid, file->fd).flags;
        const auto result = is_accepted(request, flags) ? judge(request, *file) : std::nullopt;
        if (!result) continue;
        // A thread that has waited since before the event must stop, for its result to be seen.
        if (!std::exchange(follows_waiters_, true)) context_.world.pause();
        Change& change = changes_[{call.caller.pid, request.address}];
        change = {call.id, position, call.args[0], ring->tail, *result, *file};
        *result < 0 ? empty(tid, request, flags, change.patches)
                    : shorten(tid, request, *result, change.patches);
    }
    return {.wants_result = true};
}

// The program uses an iocb again once it has taken its completion.
void AsyncIo::forget(const Call& call, std::uint64_t request) {
    const auto old = changes_.find({call.caller.pid, request});
    if (old == changes_.end()) return;
    old->second.patches.undo(call.caller.tid);
    report_if_missed(old->second);
    changes_.erase(old);
}

Amended AsyncIo::amend(const Call& call, long result) {
    if (call.syscall->number == SYS_io_submit) return amend_submission(call, result);
    if (result > 0) amend_completions(call, result);
    return {result};
}

Amended AsyncIo::amend_submission(const Call& call, long result) {
    const pid_t tid = call.caller.tid;
    Amended amended{result};
    for (auto entry = changes_.begin(); entry != changes_.end();) {
        const std::uint64_t request = entry->first.second;
        Change& change = entry->second;
        if (change.call == call.id) change.patches.undo(tid);
        const bool was_not_taken = change.call == call.id && change.position >= result;
        const bool is_this_calls = change.call == call.id && !was_not_taken;
        entry = was_not_taken ? changes_.erase(entry) : std::next(entry);
        if (!is_this_calls) continue;
        amended = {result, &change.file,
                   change.result < 0 ? CallResult(CallFailure{static_cast<int>(-change.result)})
                                     : CallValue{change.result}};
        const auto ring = trace::peek<CompletionRing>(tid, change.ring);
        if (change.result >= 0 || !ring || ring->size == 0) continue;
        const auto distance = [&](std::uint32_t slot) {
            return (ring->tail + ring->size - slot) % ring->size;
        };
        for (std::uint32_t back = distance(change.first_slot); back > 0; --back) {
            const std::uint32_t slot = (ring->tail + ring->size - back) % ring->size;
            const std::uint64_t address = change.ring + ring->header_size + slot * sizeof(io_event);
            const auto event = trace::peek<io_event>(tid, address);
            if (!event || event->obj != request || event->res != 0) continue;
            trace::poke(tid, address + offsetof(io_event, res), change.result);
            change.delivered = change.delivered || back <= distance(ring->head);
        }
    }
    return amended;
}

// Another thread can take a completion before io_submit has returned.
void AsyncIo::amend_completions(const Call& call, long count) {
    const pid_t tid = call.caller.tid;
    std::uint64_t address = call.args[3];
    for (const io_event& event : trace::peek_array<io_event>(tid, address, count)) {
        const auto found = changes_.find({call.caller.pid, event.obj});
        if (found != changes_.end() && found->second.ring == call.args[0]) {
            Change& change = found->second;
            change.patches.undo(tid);
            change.delivered = true;
            if (change.result < 0 && event.res == 0)
                trace::poke(tid, address + offsetof(io_event, res), change.result);
        }
        address += sizeof event;
    }
}

void AsyncIo::report_if_missed(const Change& change) const {
    if (change.delivered || change.result >= 0) return;
    context_.host.cannot_imitate(
        fmt::format("a thread took the completion of an AIO request on {} straight from the ring, "
                    "before faultrun could put the error there",
                    context_.shown(change.file.path)));
}

void AsyncIo::finish() {
    for (const auto& entry : changes_) report_if_missed(entry.second);
}

}  // namespace faultrun::faults
