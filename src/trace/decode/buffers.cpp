#include "trace/decode/buffers.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include <algorithm>
#include <climits>
#include <cstddef>

#include "trace/core/proc.hpp"
#include "trace/decode/decoder.hpp"

namespace faultrun::trace {

namespace {

using sys::Buffer;

static_assert(sizeof(Span) == sizeof(iovec));

bool has_header(const Call& call) {
    return call.syscall->buffer == Buffer::message || call.syscall->buffer == Buffer::messages;
}

// Where the iovec array is, and its length. `message` picks one of several messages.
Span vector_of(const Call& call, int message = 0) {
    if (!has_header(call)) return {call.args[1], call.args[2]};
    const msghdr header =
        peek<msghdr>(call.caller.tid, call.args[1] + message * sizeof(mmsghdr)).value_or(msghdr{});
    return {reinterpret_cast<std::uint64_t>(header.msg_iov), header.msg_iovlen};
}

std::vector<Span> segments(const Call& call, int message = 0) {
    if (call.syscall->buffer == Buffer::flat) return {{call.args[1], call.args[2]}};
    if (call.syscall->buffer != Buffer::vector && !has_header(call)) return {};
    const Span array = vector_of(call, message);
    if (array.size > IOV_MAX) return {};
    return peek_array<Span>(call.caller.tid, array.address, array.size);
}

// The offset that a call brings along for its descriptor, in place of the file's position.
std::optional<std::uint64_t> own_offset(const Call& call) {
    if (call.syscall->offset == sys::no_arg) return std::nullopt;
    const std::uint64_t value = call.args[call.syscall->offset];
    if (call.syscall->buffer == Buffer::transfer)
        return peek<std::uint64_t>(call.caller.tid, value);
    return value == UINT64_MAX ? std::nullopt : std::optional(value);
}

// Returns the part of the iovec array that holds the wanted bytes.
Span shorten_vector(const Call& call, std::uint64_t skip, std::uint64_t limit, Patches& patches) {
    Span array{vector_of(call).address, 0};
    for (const Span& whole : segments(call)) {
        if (limit == 0) break;
        if (array.size == 0 && skip >= whole.size) {
            skip -= whole.size;
            array.address += sizeof(Span);
            continue;
        }
        const Span part{whole.address + skip, std::min(whole.size - skip, limit)};
        if (part.size != whole.size) {
            patches.apply(call.caller.tid, array.address + array.size * sizeof part,
                          bytes_of(part));
        }
        skip = 0;
        limit -= part.size;
        ++array.size;
    }
    return array;
}

}  // namespace

std::vector<Span> buffers_of(const Call& call) {
    const int count = call.syscall->buffer == Buffer::messages ? call.int_arg(2) : 1;
    std::vector<Span> all;
    for (int message = 0; message < std::min(count, IOV_MAX); ++message)
        std::ranges::copy(segments(call, message), std::back_inserter(all));
    return all;
}

std::uint64_t requested_bytes(const Call& call) {
    if (call.syscall->buffer == Buffer::transfer) return call.args[call.syscall->count];
    std::uint64_t total = 0;
    for (const Span& segment : segments(call)) total += segment.size;
    return total;
}

std::uint64_t moved_bytes(const Call& call, long result) {
    if (result <= 0 || call.syscall->buffer == Buffer::none) return 0;
    if (call.syscall->buffer != Buffer::messages) return result;
    std::uint64_t total = 0;
    for (const auto& message : peek_array<mmsghdr>(call.caller.tid, call.args[1], result)) {
        total += message.msg_len;
    }
    return total;
}

std::uint64_t bytes_left_in(const Call& call, const Target& source) {
    std::optional<std::uint64_t> offset = own_offset(call);
    if (call.syscall->buffer == Buffer::transfer) {
        // Each of them takes a pointer to the source's offset just after the source.
        offset = peek<std::uint64_t>(call.caller.tid, call.args[call.syscall->source + 1]);
    }
    if (!offset) offset = proc::fd_info(call.caller.tid, source.fd).position;
    return *source.size - std::min(*source.size, *offset);
}

bool takes_files(const Call& call) {
    const std::string_view name = call.syscall->name;
    const bool for_sockets =
        name.starts_with("recv") || (name.starts_with("send") && name != "sendfile");
    return !for_sockets && name != "tee" && name != "vmsplice";
}

std::optional<std::uint64_t> write_offset(const Call& call, const Target& file) {
    const proc::FdInfo info = proc::fd_info(call.caller.tid, file.fd);
    if ((info.flags & O_ACCMODE) == O_RDONLY || !takes_files(call)) return std::nullopt;
    if (own_offset(call).value_or(0) > INT64_MAX) return std::nullopt;
    if ((info.flags & O_APPEND) == 0 &&
        !(call.is("pwritev2") && (call.flags() & RWF_APPEND) != 0)) {
        return own_offset(call).value_or(info.position);
    }
    if (call.syscall->buffer == Buffer::transfer) return std::nullopt;
    // Others may have appended while the call was held back.
    return call.restarted ? *describe_path(proc::fd_path(call.caller.tid, file.fd)).size
                          : *file.size;
}

void read_written(const Call& call, std::uint64_t size,
                  const std::function<void(std::string_view)>& take) {
    constexpr std::uint64_t piece_limit = 65536;
    for (const Span& segment : segments(call)) {
        for (std::uint64_t done = 0; done < segment.size && size > 0;) {
            const std::string piece =
                peek_bytes(call.caller.tid, segment.address + done,
                           std::min({segment.size - done, size, piece_limit}));
            if (piece.empty()) return;
            take(piece);
            done += piece.size();
            size -= piece.size();
        }
    }
}

Args shorten_buffers(const Call& call, std::uint64_t skip, std::uint64_t limit, Patches& patches) {
    call.bytes.capture();  // The patched iovec no longer shows what the program asked for.
    Args args = call.args;
    const pid_t tid = call.caller.tid;
    if (call.syscall->buffer == Buffer::transfer) {
        args[call.syscall->count] = std::min(args[call.syscall->count] - skip, limit);
    } else if (call.syscall->buffer == Buffer::flat) {
        args[1] += skip;
        args[2] = std::min(args[2] - skip, limit);
    } else if (const Span array = shorten_vector(call, skip, limit, patches); !has_header(call)) {
        args[1] = array.address;
        args[2] = array.size;
    } else {
        static_assert(offsetof(msghdr, msg_iovlen) == offsetof(msghdr, msg_iov) + sizeof(void*));
        patches.apply(tid, args[1] + offsetof(msghdr, msg_iov), bytes_of(array));
        if (skip > 0) {
            // Descriptors and credentials travelled with the first part.
            patches.apply(tid, args[1] + offsetof(msghdr, msg_controllen), bytes_of(size_t{0}));
        }
        if (call.syscall->buffer == Buffer::messages) args[2] = 1;
    }
    return args;
}

}  // namespace faultrun::trace
