// Which share of which work a command does, so that `merge` can tell whether it has them all.
#pragma once

#include <vector>

#include "cli/arguments.hpp"
#include "model/scenario.hpp"
#include "report/json.hpp"

namespace faultrun::cli {

/// A summary's `parts`. `scenarios` are those of all partitions.
report::Json parts_json(const Arguments& arguments, const std::vector<model::Scenario>& scenarios);

}  // namespace faultrun::cli
