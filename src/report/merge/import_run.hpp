// Takes a stored run into another `--out` folder.
#pragma once

#include <filesystem>

#include "report/store/out_folder.hpp"

namespace faultrun::report {

/// Copies the run's folder `from`, unless that is empty, and returns its report for the new place.
Json adopt_run(OutFolder& out, Json run, const std::filesystem::path& from);

}  // namespace faultrun::report
