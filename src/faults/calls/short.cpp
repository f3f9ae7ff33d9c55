// `short`: the call really moves fewer bytes.

#include <sys/socket.h>

#include <algorithm>
#include <map>

#include "faults/calls/call_mode.hpp"
#include "faults/engine/fault_handler.hpp"
#include "trace/core/descriptors.hpp"
#include "trace/decode/buffers.hpp"

namespace faultrun::faults {

namespace {

class Short final : public FaultHandler {
public:
    Short(const model::Short& spec, const Context& context)
        : FaultHandler(context),
          bytes_(spec.bytes),
          is_named_(context.matcher.names_call_or_descriptor()),
          whole_(context.world) {}

    bool counts(const Call& call, const Target* target) const override {
        // An eventfd and its kin move whole records or nothing.
        return call.syscall->buffer != sys::Buffer::none && target != nullptr &&
               target->type != Target::Type::other && (is_named_ || !whole_.includes(call));
    }

    std::optional<Firing> fire(const Call& call, const Target* target) override {
        if (is_named_ && whole_.includes(call)) return std::nullopt;
        const std::uint64_t whole = would_move(call);
        const std::uint64_t limit = bytes_.value_or(whole / 2);
        if (limit == 0 || limit >= whole || is_below_low_water(call, limit)) return std::nullopt;
        shortened_[call.id] = {target, limit};
        return Firing{trace::Shorten{limit}};
    }

    Amended amend(const Call& call, long result) override {
        const auto entry = shortened_.extract(call.id);
        if (!entry) return {result};
        const auto [target, limit] = entry.mapped();
        if (trace::moved_bytes(call, result) < limit) return {.result = result, .no_change = true};
        // A program may take a short count to mean that the descriptor is no longer ready.
        rearm_edges(call, *target, context_.world);
        return {result, target, result_of(call, result)};
    }

private:
    static const Target* source_of(const Call& call) {
        return reads_from(call, call.targets->back()) ? &call.targets->back() : nullptr;
    }

    // What the call would move if left alone, as far as is known.
    std::uint64_t would_move(const Call& call) const {
        const Target* source = source_of(call);
        std::uint64_t count = *call.bytes;
        if (source == nullptr) return count;
        if (source->type == Target::Type::regular && *source->size > 0) {
            count = std::min(count, trace::bytes_left_in(call, *source));
        }
        if (source->may_block() &&
            ((call.message_flags() & MSG_WAITALL) == 0 || is_nonblocking(call, *source))) {
            const int ready = ready_bytes(call, source->fd, context_.world);
            if (ready > 0) count = std::min<std::uint64_t>(count, ready);
        }
        return count;
    }

    // A socket makes a read wait for SO_RCVLOWAT bytes.
    bool is_below_low_water(const Call& call, std::uint64_t limit) const {
        const Target* source = source_of(call);
        return source != nullptr && source->type == Target::Type::socket &&
               ask_caller(call, context_.world, [&](Remote& remote) {
                   const int least =
                       trace::socket_option(remote, source->fd, SO_RCVLOWAT).value_or(1);
                   return limit < static_cast<std::uint64_t>(least);
               });
    }

    std::optional<std::uint64_t> bytes_;
    bool is_named_;
    mutable WholeTransfers whole_;
    std::map<std::uint64_t, std::pair<const Target*, std::uint64_t>> shortened_;
};

}  // namespace

std::unique_ptr<FaultHandler> make(const model::Short& spec, const Context& context) {
    return std::make_unique<Short>(spec, context);
}

}  // namespace faultrun::faults
