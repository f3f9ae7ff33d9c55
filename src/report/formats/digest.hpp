// What the formats that sum up many runs have in common.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/json.hpp"

namespace faultrun::report {

/// Runs with one verdict and one signature, in their order. Never empty.
using Group = std::vector<const Json*>;

/// Worst verdict first, and within it the worst outcome.
std::vector<Group> groups_of(const Json& runs);

/// A string field's bytes. Empty if it is missing or null.
std::string field(const Json& object, const char* key);

/// Lines and tabs stay. Other controls, invalid UTF-8 and what XML forbids become \xNN.
std::string visible(std::string_view text);

/// Visible, and safe between HTML tags or in an attribute's double quotes.
std::string html_text(std::string_view text);

/// About `limit` bytes: both ends of a longer text, and between them how much is left out.
std::string both_ends(std::string_view text, std::size_t limit);

/// The name of a run's folder within the `--out` folder.
std::string folder_name(const Json& run);

/// Both ends of a run's "stdout.txt" or "stderr.txt". The middle is never read.
std::string output_of(const Json& run, const std::string& out, const char* name, std::size_t limit);

/// summary.json, with the mark by which faultrun knows its own file, and safe to print in CI.
std::string summary_text(const Json& summary);

/// Nothing if the run has none that is known.
std::optional<judge::Verdict> verdict_of(const Json& run);

/// What a merged summary lacks. Empty if it is whole.
std::string missing_text(const Json& summary);

/// "3 runs: 2 passed, 1 failed", and how many never finished or that parts are missing.
std::string totals_of(const Json& summary);

}  // namespace faultrun::report
