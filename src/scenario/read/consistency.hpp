// Refusing keys that need another key which the scenario lacks, or that clash with one.
#pragma once

#include "model/scenario.hpp"
#include "scenario/read/reader.hpp"

namespace faultrun::scenario {

/// `top` is what the scenario was read from, without mistakes.
void check_consistent(const Scenario& scenario, const Fields& top, Problems& problems);

}  // namespace faultrun::scenario
