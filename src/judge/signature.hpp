// A name for a bug that is the same each time that it shows.
#pragma once

#include <string>

#include "model/name_shapes.hpp"
#include "model/observation.hpp"
#include "model/scenario.hpp"

namespace faultrun::judge {

/// Twelve hex digits, made from the outcome, the program, the place in the code where each kind of
/// fault first landed, and the place of a crash. Nothing that scheduling decides goes in.
std::string signature(const model::Scenario& scenario, const Observation& run,
                      model::Outcome outcome);

/// The shape of the first argument that is no option, which tells two scripts of one interpreter
/// apart.
std::string script_of(const model::Scenario& scenario);

using model::line_shape;

}  // namespace faultrun::judge
