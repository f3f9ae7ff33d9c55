// The combinations of a matrix.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "scenario/read/problems.hpp"
#include "scenario/yaml/tree.hpp"

namespace faultrun::scenario {

struct Axis {
    std::string name;
    std::vector<const Node*> values;  ///< Empty after a mistake.
};

/// `matrix` may be null. Throws Mistake if it makes too many runs.
std::vector<Axis> read_matrix(const Node* matrix, Problems& problems);

std::size_t count_combinations(const std::vector<Axis>& axes);

/// One value for each axis, or null for an empty one. The last axis changes fastest.
std::vector<const Node*> combination(const std::vector<Axis>& axes, std::size_t index);

}  // namespace faultrun::scenario
