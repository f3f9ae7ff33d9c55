// One run's folder, in which the user may keep files too.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "report/json.hpp"

namespace faultrun::report {

/// The report.json in a run's folder, if there is one of faultrun's.
std::optional<Json> read_report(const std::filesystem::path& folder);

/// A sentence on why the folder's report.json cannot be used. Empty if it can, or is not there.
std::string report_damage(const std::filesystem::path& folder);

/// What the run in the folder needs for a replay and does not have, as in "lacks replay.yaml".
std::vector<std::string> replay_lacks(const std::filesystem::path& folder, const Json& report);

/// Whether a report may go there: it is missing, empty, or holds an earlier report.
bool is_free(const std::filesystem::path& folder);

/// Adds `run` to `draft` as its report.json, and moves it all to the free `folder`, in place of an
/// earlier report. What else is there stays, and a carried file that it displaces is struck off
/// `run`. The earlier report is touched only once the new one is written in full.
void move_in(const std::filesystem::path& draft, const std::filesystem::path& folder, Json& run);

}  // namespace faultrun::report
