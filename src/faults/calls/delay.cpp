// `delay`: the call starts late.

#include "faults/calls/call_mode.hpp"
#include "faults/engine/fault_handler.hpp"

namespace faultrun::faults {

namespace {

bool is_on_nonblocking_socket(const Call& call, const Target* target) {
    const Family family = call.syscall->family;
    const bool uses_network = family == Family::read || family == Family::write ||
                              family == Family::connect || family == Family::accept;
    return uses_network && target != nullptr && target->type == Target::Type::socket &&
           is_nonblocking(call, *target);
}

class Delay final : public FaultHandler {
public:
    Delay(Duration duration, const Context& context) : FaultHandler(context), duration_(duration) {}

    std::optional<Firing> fire(const Call& call, const Target* target) override {
        if (is_on_nonblocking_socket(call, target)) {
            context_.host.notice(
                "delay held a call on a non-blocking socket, which no network does: the thread "
                "stood still, and so did its timeouts. For a network that is slow or does not "
                "answer, inject peer-slow or peer-silent");
        }
        return Firing{trace::Stall{duration_}, CallDelay{duration_}};
    }

private:
    Duration duration_;
};

}  // namespace

std::unique_ptr<FaultHandler> make(const model::Delay& spec, const Context& context) {
    return std::make_unique<Delay>(spec.duration, context);
}

}  // namespace faultrun::faults
