// How the sanitizers and Go's race detector word their reports.
#pragma once

#include <string_view>

#include "judge/exceptions/parser_state.hpp"

namespace faultrun::judge {

/// Returns whether the line begins a report.
bool open_sanitizer_report(Scan& scan, std::string_view line);

}  // namespace faultrun::judge
