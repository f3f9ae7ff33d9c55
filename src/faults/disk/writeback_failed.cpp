// `writeback-failed`: a sync gives EIO. The kernel marks the pages clean all the same, so they stay
// in the cache and never reach the disk. The record of the run takes them out afterwards.

#include <fcntl.h>

#include <cerrno>

#include "faults/engine/fault_handler.hpp"
#include "sys/files.hpp"

namespace faultrun::faults {

namespace {

class WritebackFailed final : public FaultHandler {
public:
    using FaultHandler::FaultHandler;

    bool counts(const Call& call, const Target* target) const override {
        if (target == nullptr || target->type != Target::Type::regular ||
            !sys::is_beneath(target->path, context_.directory))
            return false;
        // Only a call that waits for the writeback learns how it went.
        return !call.is("sync_file_range") || (call.args[3] & SYNC_FILE_RANGE_WAIT_AFTER) != 0;
    }

    std::optional<Firing> fire(const Call& /*call*/, const Target* /*target*/) override {
        return Firing{trace::Return{-EIO}, CallFailure{EIO}};
    }
};

}  // namespace

std::unique_ptr<FaultHandler> make(const model::WritebackFailed& /*spec*/, const Context& context) {
    return std::make_unique<WritebackFailed>(context);
}

}  // namespace faultrun::faults
