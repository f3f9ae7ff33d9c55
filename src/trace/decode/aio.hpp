// The requests and completions of Linux AIO: io_submit(2) and io_getevents(2).
#pragma once

#include <linux/aio_abi.h>

#include <cstdint>
#include <vector>

#include "trace/decode/buffers.hpp"

namespace faultrun::trace {

struct AioRequest {
    std::uint64_t address;  ///< Of its iocb, by which its completion names it.
    iocb block;
    sys::Family family;  ///< read, write, sync or none.
    bool is_vector;
    std::vector<Span> buffers;

    std::uint64_t bytes() const;
};

/// The requests of an io_submit, in order, up to the first that cannot be read.
std::vector<AioRequest> aio_requests(const Call& call);

/// Where in a regular file the request writes.
std::uint64_t write_offset(const Caller& caller, const AioRequest& request, const Target& file);

/// The kernel puts completions in a ring in the program's memory, whose address is the context's
/// id.
struct CompletionRing {
    std::uint32_t id;
    std::uint32_t size;
    std::uint32_t head;  ///< The first completion that has not been taken.
    std::uint32_t tail;
    std::uint32_t magic;
    std::uint32_t compatible_features;
    std::uint32_t incompatible_features;
    std::uint32_t header_size;
};

}  // namespace faultrun::trace
