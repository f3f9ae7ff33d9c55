// The bytes that a read or write names, however it names them.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "trace/core/memory.hpp"
#include "trace/decode/call.hpp"

namespace faultrun::trace {

/// Bytes in the tracee's memory. It has the layout of an iovec.
struct Span {
    std::uint64_t address;
    std::uint64_t size;
};

/// The memory that a read or write names, in all of its messages.
std::vector<Span> buffers_of(const Call& call);

std::uint64_t requested_bytes(const Call& call);

/// The bytes that a call with this result moved.
std::uint64_t moved_bytes(const Call& call, long result);

/// How much of a regular file lies beyond the place where the call reads it.
std::uint64_t bytes_left_in(const Call& call, const Target& source);

/// False for the reads and writes that work only on sockets or pipes.
bool takes_files(const Call& call);

/// Where in a regular file the call writes. Nothing if the kernel will refuse the call.
std::optional<std::uint64_t> write_offset(const Call& call, const Target& file);

/// Passes on the first `size` bytes of a write, piece by piece. A transfer has none in memory.
void read_written(const Call& call, std::uint64_t size,
                  const std::function<void(std::string_view)>& take);

/// Narrows a call to at most `limit` of its bytes, starting `skip` bytes in. Returns the arguments
/// to make it with. An iovec is changed where it lies, since no other memory is known to be free.
Args shorten_buffers(const Call& call, std::uint64_t skip, std::uint64_t limit, Patches& patches);

}  // namespace faultrun::trace
