// The story's account of stderr.
#pragma once

#include <string>
#include <vector>

#include "story/judged_run.hpp"

namespace faultrun::story {

/// What the program said only after the fault, and what it says anyway.
std::vector<std::string> stderr_lines(const JudgedRun& judged);

/// Whether stderr got a line after the fault, or at all if none fired, that the baseline lacks.
bool wrote_anything_new(const JudgedRun& judged);

}  // namespace faultrun::story
