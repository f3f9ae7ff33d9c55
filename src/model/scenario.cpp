#include "model/scenario.hpp"

#include "model/fault_traits.hpp"
#include "sys/names.hpp"

namespace faultrun::inline model {

std::string_view outcome_name(Outcome outcome) {
    return outcome_names.at(static_cast<std::size_t>(outcome));
}

std::string effect_name(const Effect& effect) {
    if (const auto* failure = std::get_if<Errno>(&effect)) return sys::errno_name(failure->error);
    return std::string(fault_type(effect).name);
}

bool is_event(const Effect& effect) {
    return fault_type(effect).event;
}

bool loses_data(const Effect& effect) {
    return std::holds_alternative<PowerLoss>(effect) ||
           std::holds_alternative<WritebackFailed>(effect);
}

bool names_a_moment(const Selector& selector, const Timing& timing) {
    const Selector only_path{
        .families = selector.families, .default_calls = true, .path = selector.path};
    return selector != only_path || timing.after || timing.picks_calls();
}

const Fault* find_power_loss(const Scenario& scenario) {
    for (const Fault& fault : scenario.faults) {
        if (std::holds_alternative<PowerLoss>(fault.effect)) return &fault;
    }
    return nullptr;
}

bool begins_at_trigger(const Fault& fault, bool is_server) {
    if (!fault.timing.after || fault.timing.picks_calls()) return false;
    const auto* cancel = std::get_if<Cancel>(&fault.effect);
    if (cancel == nullptr) return is_event(fault.effect);
    return is_server && !cancel->blocked && fault.selector == default_fault(fault.effect).selector;
}

}  // namespace faultrun::inline model
