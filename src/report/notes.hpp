// What faultrun could not follow or imitate in a run.
#pragma once

#include <string>
#include <vector>

#include "report/finished.hpp"

namespace faultrun::report {

/// The notes of the run, of its stacks and of its baseline, each once.
std::vector<std::string> notes_of(const Finished& finished);

}  // namespace faultrun::report
