// What belongs to a language's runtime rather than to the program.
#pragma once

#include "model/call_sites.hpp"
#include "model/scenario.hpp"

namespace faultrun::explore {

/// Whether the site loads code or settings, or is a process's way of waking itself.
bool is_housekeeping(const model::CallSite& site, const model::Scenario& scenario);

/// Whether the site's runtime keeps the signal for itself, as for starting a debugger.
bool is_reserved(const model::CallSite& site, int signal);

}  // namespace faultrun::explore
