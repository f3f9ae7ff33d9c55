// Names for files that stay the same from run to run.
#pragma once

#include <string>
#include <string_view>

#include "model/name_shapes.hpp"

namespace faultrun::faults {

using model::stable_glob;

/// The name for a memfd that takes the place of the file at `path`. The name holds the path, so
/// that selectors still find the file. `id` tells it from other placeholders, and has no slash.
std::string placeholder_name(std::string_view id, std::string_view path);

/// For a placeholder, the path of the file that it replaces. Any other path is returned as it is.
std::string_view former_path(std::string_view path);

/// `path` as a scenario would write it: relative if it is in `directory`.
std::string_view relative_to(std::string_view directory, std::string_view path);

}  // namespace faultrun::faults
