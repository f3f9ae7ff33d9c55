// Gathers the calls that the parts of a run need to hear of.
#pragma once

#include "faults/engine/injector.hpp"
#include "run/steps/traced_run.hpp"
#include "trace/filter/narrower.hpp"

namespace faultrun::run {

/// The result refers to `injector`.
trace::Watching watching_for(const model::Scenario& scenario, const RunSetting& setting,
                             const faults::Injector& injector);

}  // namespace faultrun::run
