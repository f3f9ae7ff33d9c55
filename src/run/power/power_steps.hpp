// The steps of a run in which the disk does not keep all that the program wrote.
#pragma once

#include <filesystem>
#include <vector>

#include "model/scenario.hpp"
#include "run/run_setting.hpp"

namespace faultrun::run {

struct RunState;

/// Whether the launch's changes to the run directory are recorded.
bool records_disk(const Scenario& scenario, const RunSetting& setting);
std::filesystem::path record_folder(const RunSetting& setting);

/// Throws if a fault would roll back something outside the run directory.
void check_disk_paths(RunState& run);
/// For `writeback-failed`: takes what the failed syncs dropped out of the real files.
void drop_unwritten_data(RunState& run);
/// For `power-loss`: runs the steps once for each state, and keeps the worst result. If the power
/// was not cut, it runs them once on what the program left.
void try_states(RunState& run, const std::vector<void (*)(RunState&)>& steps);

}  // namespace faultrun::run
