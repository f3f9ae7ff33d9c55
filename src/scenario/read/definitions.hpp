// The names that a scenario defines for ${NAME}, other than those of its matrix.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "model/scenario.hpp"
#include "scenario/read/reader.hpp"

namespace faultrun::scenario {

/// Names and their values as written. One with a mistake has no node.
using Definitions = std::vector<std::pair<std::string, const Node*>>;

/// `env` may be null.
Definitions read_env(const Node* env, Problems& problems);

/// Defines the names in `scope`.
void define_all(const Definitions& definitions, Scope& scope);

/// The values that `scope` gives the names, without those that have mistakes.
Variables evaluate_all(const Definitions& definitions, Scope& scope, Reader& reader);

/// The names in `ports`, which no other key of `top` may define.
std::vector<std::string> read_ports(const Fields& top, Problems& problems);

}  // namespace faultrun::scenario
