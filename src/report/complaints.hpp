// The story's account of stderr.
#pragma once

#include <string>
#include <vector>

#include "report/finished.hpp"

namespace faultrun::report {

/// What the program said only after the fault, and what it says anyway.
std::vector<std::string> complaints(const Finished& finished);

/// Whether stderr got a line after the fault, or at all if none fired, that the baseline lacks.
bool wrote_anything_new(const Finished& finished);

}  // namespace faultrun::report
