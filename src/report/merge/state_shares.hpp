// Joins the runs in which several partitions tried their shares of one scenario's states.
#pragma once

#include <vector>

#include "report/merge/parts.hpp"

namespace faultrun::report {

/// Of each such set, only the run with the worst outcome stays, and it gets the counts of all.
std::vector<Part> with_shares_joined(std::vector<Part> parts);

}  // namespace faultrun::report
