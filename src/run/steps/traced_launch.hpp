// One launch of a program under the tracer, from its start until its last descendant is gone.
#pragma once

#include <functional>

#include "model/observation.hpp"
#include "run/run_setting.hpp"

namespace faultrun::run {

/// Takes over the calling process's children and signals. Calls `meanwhile` every so often.
Observation trace_launch(const Scenario& scenario, const RunSetting& setting,
                         const std::function<void()>& meanwhile);

}  // namespace faultrun::run
