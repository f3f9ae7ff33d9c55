// index.html: one file that needs no network and runs no script.
#pragma once

#include <string>

#include "report/json.hpp"

namespace faultrun::report {

/// `out` is the folder that holds the runs' folders.
std::string index_html(const Json& summary, const std::string& out);

}  // namespace faultrun::report
