// From the command line to the scenarios that it names.
#pragma once

#include <vector>

#include "cli/arguments.hpp"
#include "model/scenario.hpp"

namespace faultrun::cli {

/// Loads every file and folder, then applies --filter. Throws the mistakes of all files together.
std::vector<model::Scenario> load_scenarios(const Arguments& arguments);

/// For explore and reproduce: the scenarios, or the bare command as one. Of the combinations of a
/// matrix that differ only in their faults, it keeps one.
std::vector<model::Scenario> programs_to_search(const Arguments& arguments);

/// For --inject.
model::Scenario scenario_for_command(const Arguments& arguments);

}  // namespace faultrun::cli
