// What the formats that sum up many runs have in common.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/report.hpp"

namespace faultrun::report {

/// Runs with one verdict and one signature, in their order. Never empty.
using Group = std::vector<const Run*>;

/// Worst verdict first, and within it the worst outcome.
std::vector<Group> groups_of(const std::vector<Run>& runs);

/// Lines and tabs stay. Other controls, invalid UTF-8 and what XML forbids become \xNN.
std::string visible(std::string_view text);

/// Visible, and safe between HTML tags or in an attribute's double quotes.
std::string html_text(std::string_view text);

/// About `limit` bytes: both ends of a longer text, and between them how much is left out.
std::string both_ends(std::string_view text, std::size_t limit);

/// Both ends of one of a run's files of output. The middle is never read.
std::string output_of(const Run& run, const std::string& out, const OutputFile& output,
                      std::size_t limit);

/// What a merged summary lacks. Empty if it is whole.
std::string missing_text(const Summary& summary);

/// "3 runs: 2 passed, 1 failed", and how many never finished or that parts are missing.
std::string totals_of(const Summary& summary);

}  // namespace faultrun::report
