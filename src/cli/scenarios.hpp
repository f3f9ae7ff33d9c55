// From the command line to the scenarios that it names.
#pragma once

#include <vector>

#include "cli/arguments.hpp"
#include "scenario/scenario.hpp"

namespace faultrun::cli {

/// Loads every file and folder, then applies --filter. Throws the mistakes of all files together.
std::vector<scenario::Scenario> load_scenarios(const Arguments& arguments);

/// For --inject.
scenario::Scenario scenario_for_command(const Arguments& arguments);

}  // namespace faultrun::cli
