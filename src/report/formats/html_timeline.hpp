// The timeline of index.html.
#pragma once

#include <string>

#include "report/json.hpp"

namespace faultrun::report {

/// A table with a row for each happening and a lane for each thread. Empty if nothing happened.
std::string timeline_html(const Json& run);

}  // namespace faultrun::report
