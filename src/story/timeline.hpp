// The story's account of what happened, and in which order.
#pragma once

#include <string>
#include <vector>

#include "story/judged_run.hpp"

namespace faultrun::story {

/// The end of the timeline if no fault fired.
std::vector<TimelineEvent>::const_iterator first_fault(const Launch& launch);

/// What followed the first fault in all parts of the run, timed from it.
std::vector<std::string> sequel(const JudgedRun& judged);

/// Who ended first, who ended it, and how long the main thread took to notice.
std::vector<std::string> order(const JudgedRun& judged);

}  // namespace faultrun::story
