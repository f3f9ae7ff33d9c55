// The pieces of text that the traces of several runtimes have in common.
#pragma once

#include <optional>
#include <string_view>

#include "model/exception.hpp"

namespace faultrun::judge {

/// All of `text` if it has no `mark`.
std::string_view before(std::string_view text, std::string_view mark);
/// Empty if `text` has no `mark`.
std::string_view after(std::string_view text, std::string_view mark);

bool is_file_line(std::string_view text);
/// "file:line" from "file:line:column", or nothing.
std::string_view without_column(std::string_view text);

/// Reads "Type: message", "Type", or Node's "Type [CODE]: message".
std::optional<Exception> parse_header(const char* language, std::string_view line);

/// Takes the next frame of a Python traceback for the location, unless an earlier one is better.
void note_python_place(Exception& exception, std::string_view file, std::string_view line_number);

}  // namespace faultrun::judge
