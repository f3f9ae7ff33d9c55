// How each runtime words an exception.
#pragma once

#include <string_view>

#include "judge/exceptions/parser_state.hpp"

namespace faultrun::judge {

/// A runtime's own wording opens an exception; frames with no such wording before them send it back
/// through the recent lines for their header.
void open_exception(Scan& scan, std::string_view line);

/// These two return whether the line begins a traceback in a box, or a sanitizer's report.
bool open_rich_traceback(Scan& scan, std::string_view line);
bool open_sanitizer_report(Scan& scan, std::string_view line);

}  // namespace faultrun::judge
