// A tree as YAML text that reads well, and reads back the same.
#pragma once

#include <string>

#include "scenario/yaml/tree.hpp"

namespace faultrun::scenario {

/// `root` is a mapping. Bytes that are not UTF-8 are written as `!!binary`.
std::string emit_yaml(const Node& root);

}  // namespace faultrun::scenario
