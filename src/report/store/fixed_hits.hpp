// Turns what chance chose into calls that a scenario names.
#pragma once

#include "report/secrets.hpp"
#include "story/judged_run.hpp"

namespace faultrun::report {

/// The run's scenario, with each `probability` replaced by the hits that it chose, or else with the
/// run's seed. Where several threads made the matching calls, a hit is pinned by its file and its
/// number on that file, since which thread does a job, and when, changes from run to run.
Scenario with_fixed_hits(const story::JudgedRun& judged, const Secrets& secrets);

}  // namespace faultrun::report
