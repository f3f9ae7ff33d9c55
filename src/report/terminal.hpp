// A run as a terminal shows it. Whatever came from the program is made printable.
#pragma once

#include <string>

#include "report/json.hpp"

namespace faultrun::report {

/// "FAIL  1.4s  training survives a lost mount: crash, expected survived", and a line break.
std::string run_line(const Json& run, bool colour);

/// The story's sections, indented. `only_notes` keeps just what the user must see in any case.
std::string story_text(const Json& run, bool colour, bool only_notes = false);

/// "3 runs: 2 passed, 1 failed"
std::string totals_line(const Json& runs);

}  // namespace faultrun::report
