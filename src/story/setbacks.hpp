// How a server, its workload and a recovery fell short, and what they last printed.
#pragma once

#include <string>
#include <vector>

#include "story/judged_run.hpp"

namespace faultrun::story {

/// "the workload failed (exit 1)", "the server does not end after SIGTERM: ...". Empty if all of
/// them did well, and for a scenario that has none of them. `run` may be the baseline.
std::vector<std::string> setbacks(const Scenario& scenario, const Observation& run,
                                  const std::vector<Outcome>& findings);

/// Their last lines, where those may explain the outcome.
std::vector<std::string> workload_lines(const JudgedRun& judged);
std::vector<std::string> recovery_lines(const JudgedRun& judged);

/// For a scenario with no `workload` whose program seems to be an idle server.
std::vector<std::string> workload_hint(const JudgedRun& judged);

}  // namespace faultrun::story
