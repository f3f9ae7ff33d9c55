// A fault on one line, to and from the tree that a file would give.
#pragma once

#include <string>

#include "scenario/read/problems.hpp"
#include "scenario/read/reader.hpp"
#include "scenario/yaml/tree.hpp"

namespace faultrun::scenario {

/// Reads the source of `problems`. Throws Mistake if there is no tree to be had.
Node inject_tree(Problems& problems);

/// All that follows the fault's name, each word after a space, for a fault without mistakes.
std::string inject_words(const Node& fault, Reader& reader);

}  // namespace faultrun::scenario
