// Why the program never met a fault, and the nearest calls and paths that it did use.
#pragma once

#include <string>
#include <vector>

#include "story/judged_run.hpp"

namespace faultrun::story {

std::vector<std::string> unfired(const JudgedRun& judged);

}  // namespace faultrun::story
