// The files of a failing state of the disk, in a report's folder.
#pragma once

#include <filesystem>

#include "report/report.hpp"
#include "report/secrets.hpp"

namespace faultrun::report {

/// Copies them from the run's capture folder, and lists them in `run`. A file that shows a secret,
/// in its name or its contents, is left out with a note.
void carry_state(Run& run, const Secrets& secrets, const std::filesystem::path& capture_folder,
                 const std::filesystem::path& draft);

}  // namespace faultrun::report
