// One whole run: its directory, `setup`, the program, the checks and `teardown`.
#pragma once

#include <filesystem>

#include "model/observation.hpp"
#include "model/scenario.hpp"
#include "run/steps/traced_run.hpp"

namespace faultrun::run {

/// Copies the scenario's files into `directory` and runs its `build` there. Throws if that fails.
void build(const model::Scenario& scenario, const std::filesystem::path& directory);

/// `built` is what build() made, if the scenario has a `build`. This chooses the run's directory,
/// and fills in the rest of `setting`. Meant for a Forked process. Throws if the run cannot be
/// made.
model::Observation run_once(const model::Scenario& scenario, const std::filesystem::path& built,
                            RunSetting setting, bool keep);

}  // namespace faultrun::run
