// What belongs to a language's runtime rather than to the program.
#pragma once

#include "run/survey.hpp"
#include "scenario/scenario.hpp"

namespace faultrun::explore {

/// Whether the site loads code or settings, or is a process's way of waking itself.
bool is_housekeeping(const run::Site& site, const scenario::Scenario& scenario);

/// Whether the site's runtime keeps the signal for itself, as for starting a debugger.
bool is_reserved(const run::Site& site, int signal);

}  // namespace faultrun::explore
