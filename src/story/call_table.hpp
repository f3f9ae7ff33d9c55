// What a program does without faults, laid out for writing selectors.
#pragma once

#include <string>
#include <vector>

#include "model/observation.hpp"

namespace faultrun::story {

/// "3 x write on out.txt (fd 3) by thread 1:1"
std::string call_text(const CallCount& call);

/// One printable row for each thread, call and target.
std::string calls_table(const std::vector<CallCount>& calls);

}  // namespace faultrun::story
