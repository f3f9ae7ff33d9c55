// Why the program never met a fault, and the nearest calls and paths that it did use.
#pragma once

#include <string>
#include <vector>

#include "report/finished.hpp"

namespace faultrun::report {

std::vector<std::string> unfired(const Finished& finished);

}  // namespace faultrun::report
