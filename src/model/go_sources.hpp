// Tells the source files of a Go program from those that it builds on.
#pragma once

#include <string_view>

namespace faultrun::inline model {

/// Whether a source file of a Go program is the standard library's, a dependency's or the
/// compiler's. `standard_folder` is empty if the program was built with -trimpath.
bool is_go_library_source(std::string_view path, std::string_view standard_folder);
/// The same for a call in a panic's trace, which does not say where Go is installed.
bool is_go_library_call(std::string_view function, std::string_view path);

}  // namespace faultrun::inline model
