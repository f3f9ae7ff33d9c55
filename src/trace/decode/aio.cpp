#include "trace/decode/aio.hpp"

#include <fcntl.h>

#include <algorithm>
#include <climits>

#include "trace/core/memory.hpp"
#include "trace/core/proc.hpp"

namespace faultrun::trace {

namespace {

sys::Family family_of(int opcode) {
    switch (opcode) {
        case IOCB_CMD_PREAD:
        case IOCB_CMD_PREADV: return sys::Family::read;
        case IOCB_CMD_PWRITE:
        case IOCB_CMD_PWRITEV: return sys::Family::write;
        case IOCB_CMD_FSYNC:
        case IOCB_CMD_FDSYNC: return sys::Family::sync;
        default: return sys::Family::none;
    }
}

}  // namespace

std::uint64_t AioRequest::bytes() const {
    std::uint64_t total = 0;
    for (const Span& buffer : buffers) total += buffer.size;
    return total;
}

std::uint64_t write_offset(const Caller& caller, const AioRequest& request, const Target& file) {
    const bool appends = (request.block.aio_rw_flags & RWF_APPEND) != 0 ||
                         (proc::fd_info(caller.tid, file.fd).flags & O_APPEND) != 0;
    return appends ? *file.size : request.block.aio_offset;
}

std::vector<AioRequest> aio_requests(const Call& call) {
    const pid_t tid = call.caller.tid;
    const long count = std::clamp(static_cast<long>(call.args[1]), 0L, long{list_limit});
    std::vector<AioRequest> requests;
    for (const std::uint64_t address : peek_array<std::uint64_t>(tid, call.args[2], count)) {
        const auto block = peek<iocb>(tid, address);
        if (!block) break;
        const int opcode = block->aio_lio_opcode;
        AioRequest request{address, *block, family_of(opcode),
                           opcode == IOCB_CMD_PREADV || opcode == IOCB_CMD_PWRITEV};
        if (opcode == IOCB_CMD_PREAD || opcode == IOCB_CMD_PWRITE) {
            request.buffers = {{block->aio_buf, block->aio_nbytes}};
        } else if (request.is_vector && block->aio_nbytes <= IOV_MAX) {
            request.buffers = peek_array<Span>(tid, block->aio_buf, block->aio_nbytes);
        }
        requests.push_back(std::move(request));
    }
    return requests;
}

}  // namespace faultrun::trace
