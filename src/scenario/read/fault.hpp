// Reading one fault, whether from a file or from `--inject`.
#pragma once

#include <optional>

#include "model/scenario.hpp"
#include "scenario/read/reader.hpp"

namespace faultrun::scenario {

/// Nothing, if there were mistakes to report.
std::optional<Fault> read_fault(const Node& node, Reader& reader);

}  // namespace faultrun::scenario
