// A fault on one line, as `--inject` takes it, becomes the tree that a file would give.
#pragma once

#include "scenario/read/problems.hpp"
#include "scenario/yaml/tree.hpp"

namespace faultrun::scenario {

/// Reads the source of `problems`. Throws Mistake if there is no tree to be had.
Node inject_tree(Problems& problems);

}  // namespace faultrun::scenario
