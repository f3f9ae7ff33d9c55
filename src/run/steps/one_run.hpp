// One whole run: its directory, and its steps from `setup` to `teardown`.
#pragma once

#include <filesystem>

#include "model/observation.hpp"
#include "model/scenario.hpp"
#include "run/run_setting.hpp"

namespace faultrun::run {

/// Copies the scenario's files into `directory` and runs its `build` there. Throws if that fails.
void build(const Scenario& scenario, const std::filesystem::path& directory);

/// `built` is what build() made, if the scenario has a `build`. This chooses the run's directory,
/// and fills in the rest of `setting`. Meant for a Forked process. Throws if the run cannot be
/// made.
Observation run_once(const Scenario& given, const std::filesystem::path& built,
                     const RunSetting& setting);

}  // namespace faultrun::run
