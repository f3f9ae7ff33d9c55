// The paths that a scenario names on this machine.
#pragma once

#include <string>
#include <vector>

#include "model/scenario.hpp"
#include "scenario/read/values.hpp"

namespace faultrun::scenario {

/// These throw Problem. `directory` is the scenario's.

/// What one entry of `files` stands for, in order of name.
std::vector<CarriedFile> find_files(const Value& entry, const std::string& directory);
std::string find_workdir(const Value& value, const std::string& directory);
/// The value of `stdout` or `stderr`.
std::string parse_output_file(const Value& value);

}  // namespace faultrun::scenario
