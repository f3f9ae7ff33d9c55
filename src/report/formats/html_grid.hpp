// The grid of index.html: explore's places against its faults.
#pragma once

#include <string>

#include "report/json.hpp"

namespace faultrun::report {

/// One table for each program that was explored. Empty for any other summary.
std::string grid_html(const Json& summary);

}  // namespace faultrun::report
