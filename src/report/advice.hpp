// What a run means for its program's author. Each line rests on something that was seen.
#pragma once

#include <string>
#include <vector>

#include "report/finished.hpp"

namespace faultrun::report {

/// "process 1.2", "thread 1:3": those other than the program that died of an exception or a signal,
/// or failed after a fault hit them.
std::vector<std::string> casualties(const judge::Observation& run);

std::vector<std::string> harm(const Finished& finished);
std::vector<std::string> can_it_be_ignored(const Finished& finished);
std::vector<std::string> advice(const Finished& finished);

}  // namespace faultrun::report
