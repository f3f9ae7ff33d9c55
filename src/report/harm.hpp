// What a run cost, and whether that matters.
#pragma once

#include <string>
#include <vector>

#include "report/finished.hpp"

namespace faultrun::report {

std::vector<std::string> harm(const Finished& finished);
std::vector<std::string> can_it_be_ignored(const Finished& finished);

}  // namespace faultrun::report
