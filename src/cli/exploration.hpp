// What explore did and did not try, for summary.json and for people.
#pragma once

#include <map>
#include <string>

#include "explore/sweep/sweep.hpp"
#include "report/json.hpp"

namespace faultrun::cli {

/// The "explore" object of a summary, before any program has been explored.
report::Json empty_tally();

/// `reports` gives each signature's folder.
void add_to_tally(report::Json& tally, const std::string& program,
                  const explore::Exploration& exploration,
                  const std::map<std::string, std::string>& reports);

/// The outcomes' counts, and what was left out. `cut_short` names what ended the search, if
/// anything.
std::string coverage_text(const explore::Exploration& exploration, const std::string& cut_short);

}  // namespace faultrun::cli
