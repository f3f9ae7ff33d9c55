// The report that `replay` and `shrink` start from.
#pragma once

#include <filesystem>

#include "cli/arguments.hpp"
#include "report/json.hpp"

namespace faultrun::cli {

/// The user may name the folder, or a file in it.
std::filesystem::path report_folder(const Arguments& arguments);

/// Throws UsageError if the folder holds no run that could be made again.
report::Json recorded_run(const std::filesystem::path& folder);

}  // namespace faultrun::cli
