// A server's workload.
#pragma once

#include <filesystem>

#include "model/observation.hpp"
#include "run/helpers/channel.hpp"
#include "run/steps/shell_step.hpp"

namespace faultrun::run {

/// Takes over the calling process, and runs the workload to its end or to the deadline. All of its
/// stdout goes to `stdout_file`. The tracer hears of its output and its progress. The result has
/// its record, timed from the clock's epoch, and an error if it could not start.
Observation keep_workload(const Scenario& scenario, const ShellSetting& shell, Time deadline,
                          const std::filesystem::path& stdout_file, const Channel& tracer);

}  // namespace faultrun::run
