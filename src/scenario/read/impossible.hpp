// Refusing what is well formed but could never happen, so that nobody waits for a run to learn it.
#pragma once

#include "model/scenario.hpp"
#include "scenario/read/reader.hpp"

namespace faultrun::scenario {

/// `fields` are what the first argument was read from.
void check_possible(const CallTrigger& trigger, const Fields& fields, Problems& problems);
void check_possible(const Fault& fault, const Fields& fields, Problems& problems);

/// Checks the faults, which must come from a file, against the rest of their scenario.
void check_possible(const Scenario& scenario, Problems& problems);

}  // namespace faultrun::scenario
