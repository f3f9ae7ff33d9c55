// Why a fault never fired, and the nearest calls that the program did make.
#pragma once

#include <string>
#include <vector>

#include "report/finished.hpp"

namespace faultrun::report {

std::vector<std::string> unfired(const Finished& finished);

}  // namespace faultrun::report
