// What GitHub Actions shows: annotations in the source, and the step's summary.
#pragma once

#include <string>

#include "report/json.hpp"

namespace faultrun::report {

/// Workflow commands, one a line, for the ten worst groups of runs that did not pass.
/// Only files beneath `workspace` are named.
std::string github_annotations(const Json& summary, const std::string& workspace);

/// Adds Markdown to `file`, as much as GitHub's limit leaves room for. Throws if it cannot.
void append_step_summary(const Json& summary, const std::string& file);

}  // namespace faultrun::report
