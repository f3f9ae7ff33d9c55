// Tries the states of one recorded run, on as many processors as are free.
#pragma once

#include "run/power/state_runner.hpp"

namespace faultrun::run {

/// Leaves the worst state's result in `run.seen`.
void search_states(RunState& run, const Fault& fault, const power::Record& record,
                   const std::vector<Step>& steps);

}  // namespace faultrun::run
