// Reading the top level of a scenario, for one combination of its matrix.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/scenario.hpp"
#include "scenario/read/reader.hpp"

namespace faultrun::scenario {

/// What entries of `files` stood for, so that a matrix searches the disk once.
using FileCache = std::map<std::string, std::vector<CarriedFile>>;

/// Fills in all but the name and the variables. `scenario.directory` and `source` must be set.
void read_settings(const Fields& top, Scenario& scenario, Reader& reader, FileCache& cache);

}  // namespace faultrun::scenario
