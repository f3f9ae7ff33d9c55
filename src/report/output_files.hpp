// The files in a report's folder that hold what the parts of a run printed.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "report/report.hpp"
#include "report/secrets.hpp"

namespace faultrun::report {

/// Whether a report may keep output under this name. No such name leads out of its folder.
bool is_output_name(std::string_view name);

OutputFile program_output(const Run& run, Stream stream);

/// The workload's, the recovery's and each service's.
std::vector<OutputFile> other_outputs(const Run& run);

/// Writes them all into `folder`, and enters them in `run`, which is the report of `seen`. The
/// program's output comes from `capture_folder`.
void write_outputs(Run& run, const Observation& seen, const Secrets& secrets,
                   const std::filesystem::path& capture_folder,
                   const std::filesystem::path& folder);

}  // namespace faultrun::report
