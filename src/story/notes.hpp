// What faultrun could not follow or imitate in a run.
#pragma once

#include <string>
#include <vector>

#include "story/judged_run.hpp"

namespace faultrun::story {

/// The notes of the run, of its stacks and of its baseline, each once.
std::vector<std::string> notes_of(const JudgedRun& judged);

}  // namespace faultrun::story
