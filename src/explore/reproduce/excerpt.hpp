// The parts of a long log that are worth reading closely.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace faultrun::explore {

/// A log of up to 1 MiB comes back whole. Of a longer one, about that much: its end, the stretches
/// that match the first of `patterns`, and as far as there is room those that match the next.
/// Where a pattern matches too often, the first and the last stretches stay.
std::string excerpt(std::string_view log, std::span<const std::string> patterns);

}  // namespace faultrun::explore
