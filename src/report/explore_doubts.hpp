// Why an exploration that found no failure is still no pass.
#pragma once

#include <string>
#include <vector>

#include "report/json.hpp"

namespace faultrun::report {

/// The `inconclusive` of a summary's `explore`, worked out from its grid if it does not say: one
/// sentence for each program that had faults to try and met none, or failed in a way that no
/// second run confirmed or dismissed. Empty if any failure was confirmed.
std::vector<std::string> explore_doubts(const Json& summary);

}  // namespace faultrun::report
