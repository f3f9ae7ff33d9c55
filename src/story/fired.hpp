// Where each fault that took effect met the program.
#pragma once

#include <string>
#include <vector>

#include "story/judged_run.hpp"

namespace faultrun::story {

std::vector<std::string> fired(const JudgedRun& judged);

}  // namespace faultrun::story
