// `delay`: the call starts late.

#include "faults/engine/fault_handler.hpp"

namespace faultrun::faults {

namespace {

class Delay final : public FaultHandler {
public:
    Delay(Duration duration, const Context& context) : FaultHandler(context), duration_(duration) {}

    std::optional<Firing> fire(const Call& /*call*/, const Target* /*target*/) override {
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
