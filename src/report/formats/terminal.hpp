// A run as a terminal shows it. Whatever came from the program is made printable.
#pragma once

#include <string>
#include <string_view>

#include "report/report.hpp"

namespace faultrun::report {

/// "FAIL  1.4s  training survives a lost mount: crash, expected survived", and a line break.
std::string run_line(const Run& run, bool colour);

/// The story's sections, indented. `only_notes` keeps just what the user must see in any case.
std::string story_text(const Run& run, bool colour, bool only_notes = false);

/// The command that replays the run, in printable characters whatever its folder is called.
std::string replay_command(const Run& run);

/// Lines in which a CI runner finds no command: `::` at a line's start, or `##[` anywhere.
std::string inert(std::string_view lines);

/// "3 runs: 2 passed, 1 failed"
std::string totals_line(const std::vector<Run>& runs);

}  // namespace faultrun::report
