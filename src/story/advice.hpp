// What a program's author might change. Each line rests on something that was seen.
#pragma once

#include <string>
#include <vector>

#include "story/judged_run.hpp"

namespace faultrun::story {

std::vector<std::string> advice(const JudgedRun& judged);

}  // namespace faultrun::story
