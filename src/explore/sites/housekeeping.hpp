// What belongs to a runtime, a test runner or a driver script, rather than to the program.
#pragma once

#include "explore/sites/site_map.hpp"

namespace faultrun::explore {

/// Whether the site loads code or settings, is a runtime's way of running itself, or is in a small
/// tool that a script runs beside the program.
bool is_housekeeping(const SiteMap& map, std::size_t index, const model::Scenario& scenario);

/// Whether the site changes a file of the user's project rather than a copy: through one of the
/// `links`, or by a path that the scenario does not give, as an editable install's is.
bool changes_original(const model::CallSite& site, const model::Scenario& scenario);

bool is_in_pytest(const model::CallSite& site);

/// Whether the site's runtime keeps the signal for itself, as for starting a debugger.
bool is_reserved(const model::CallSite& site, int signal);

/// Whether it is a shell, or one of the small programs that scripts are made of.
bool is_shell_tool(std::string_view program);

}  // namespace faultrun::explore
