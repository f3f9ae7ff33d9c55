// Reading one fault, whether from a file or from `--inject`.
#pragma once

#include <optional>

#include "scenario/reader.hpp"
#include "scenario/scenario.hpp"

namespace faultrun::scenario {

/// Nothing, if there were mistakes to report.
std::optional<Fault> read_fault(const Node& node, Reader& reader);

}  // namespace faultrun::scenario
