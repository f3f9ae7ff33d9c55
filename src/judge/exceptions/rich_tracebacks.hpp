// Python tracebacks that the library `rich` draws in a box.
#pragma once

#include <string_view>

#include "judge/exceptions/parser_state.hpp"

namespace faultrun::judge {

/// Returns whether the line is the top of such a box.
bool open_rich_traceback(Scan& scan, std::string_view line);

}  // namespace faultrun::judge
