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

bool begins_at_trigger(const Fault& fault) {
    const Timing& timing = fault.timing;
    return is_event(fault.effect) && timing.after && !timing.nth && !timing.last &&
           !timing.probability;
}

}  // namespace faultrun::inline model
