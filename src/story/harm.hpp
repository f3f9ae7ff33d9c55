// What a run cost, and whether that matters.
#pragma once

#include <string>
#include <vector>

#include "story/judged_run.hpp"

namespace faultrun::story {

std::vector<std::string> harm(const JudgedRun& judged);
std::vector<std::string> can_it_be_ignored(const JudgedRun& judged);

}  // namespace faultrun::story
