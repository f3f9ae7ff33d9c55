// What a program's author might change. Each line rests on something that was seen.
#pragma once

#include <string>
#include <vector>

#include "report/finished.hpp"

namespace faultrun::report {

std::vector<std::string> advice(const Finished& finished);

}  // namespace faultrun::report
