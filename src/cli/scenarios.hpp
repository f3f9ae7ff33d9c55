// From the command line to the scenarios and the stored runs that it names.
#pragma once

#include <vector>

#include "cli/arguments.hpp"
#include "report/report.hpp"

namespace faultrun::cli {

/// Loads every file and folder, then applies --filter. Throws the mistakes of all files together.
std::vector<model::Scenario> load_scenarios(const Arguments& arguments);

/// For explore and reproduce: the scenarios, or the bare command as one. Of the combinations of a
/// matrix that differ only in their faults, it keeps one.
std::vector<model::Scenario> programs_to_search(const Arguments& arguments);

/// A summary's `parts`, by which `merge` tells whether it has all the work. `scenarios` are those
/// of all partitions.
std::vector<report::Partition> partitions_of(const Arguments& arguments,
                                             const std::vector<model::Scenario>& scenarios);

/// The user may name the folder, or a file in it.
std::filesystem::path report_folder(const Arguments& arguments);

/// Throws if the folder holds no run that could be made again.
report::Run recorded_run(const std::filesystem::path& folder);

}  // namespace faultrun::cli
