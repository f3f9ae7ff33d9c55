// `delay`: the call starts late.

#include "faults/engine/effect.hpp"

namespace faultrun::faults {

namespace {

class Delay final : public Effect {
public:
    Delay(Duration duration, const Context& context) : Effect(context), duration_(duration) {}

    std::optional<Hit> hit(const Call& /*call*/, const Target* /*target*/) override {
        return Hit{trace::Stall{duration_}, "delay " + duration_text(duration_)};
    }

private:
    Duration duration_;
};

}  // namespace

std::unique_ptr<Effect> make(const model::Delay& spec, const Context& context) {
    return std::make_unique<Delay>(spec.duration, context);
}

}  // namespace faultrun::faults
