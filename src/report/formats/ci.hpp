// The formats that CI systems read.
#pragma once

#include "report/report.hpp"

namespace faultrun::report {

/// It keeps to the schema of Jenkins's xUnit plugin, of which GitLab reads a part. `out` is the
/// folder that holds the runs' folders.
std::string junit_xml(const Summary& summary, const std::string& out);

/// Workflow commands of GitHub Actions, one a line, for the ten worst groups of runs that did not
/// pass. Only files beneath `workspace` are named.
std::string github_annotations(const Summary& summary, const std::string& workspace);

/// Adds Markdown to `file`, as much as GitHub's limit leaves room for. Throws if it cannot.
void append_step_summary(const Summary& summary, const std::string& file);

}  // namespace faultrun::report
