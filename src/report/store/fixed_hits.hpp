// Turns what chance chose into calls that a scenario names.
#pragma once

#include <vector>

#include "scenario/write.hpp"
#include "story/judged_run.hpp"

namespace faultrun::report {

/// One entry per fault. Where several threads made the matching calls, a hit is pinned by its file
/// and its number on that file, since which thread does a job, and when, changes from run to run.
std::vector<scenario::FaultRewrite> pin_faults(const story::JudgedRun& judged);

}  // namespace faultrun::report
