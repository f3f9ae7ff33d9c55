// One run's folder, in which the user may keep files too.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "report/report.hpp"

namespace faultrun::report {

/// As read_report, but a report that cannot be used counts as none.
std::optional<Run> usable_report(const std::filesystem::path& folder);

/// What the run in the folder needs for a replay and does not have, as in "lacks replay.yaml".
std::vector<std::string> replay_lacks(const std::filesystem::path& folder, const Run& report);

/// Whether a report may go there: it is missing, empty, or holds an earlier report.
bool is_free(const std::filesystem::path& folder);

/// Adds `run` to `draft` as its report.json, and moves it all to the free `folder`, in place of an
/// earlier report. What else is there stays, and a carried file that it displaces is struck off
/// `run`. The earlier report is touched only once the new one is written in full.
void move_in(const std::filesystem::path& draft, const std::filesystem::path& folder, Run& run);

}  // namespace faultrun::report
