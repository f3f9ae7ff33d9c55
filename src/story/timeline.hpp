// The story's account of what happened, and in which order.
#pragma once

#include <string>
#include <vector>

#include "model/observation.hpp"

namespace faultrun::story {

/// The end of the timeline if no fault fired.
std::vector<model::TimelineEvent>::const_iterator first_fault(const model::Observation& run);

/// What followed the first fault, timed from it.
std::vector<std::string> sequel(const model::Observation& run);

/// Who ended first, who ended it, and how long the main thread took to notice.
std::vector<std::string> order(const model::Observation& run);

}  // namespace faultrun::story
