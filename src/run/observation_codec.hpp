// Carries an Observation from the process that made it. The bytes are not a stored format.
#pragma once

#include <string>

#include "judge/observation.hpp"

namespace faultrun::run {

std::string encode(const judge::Observation& observation);
judge::Observation decode(const std::string& bytes);

}  // namespace faultrun::run
