// junit.xml, within the schema of Jenkins's xUnit plugin. GitLab reads a part of the same.
#pragma once

#include <string>

#include "report/json.hpp"

namespace faultrun::report {

/// `out` is the folder that holds the runs' folders.
std::string junit_xml(const Json& summary, const std::string& out);

}  // namespace faultrun::report
