// Whether a program still works when it is copied somewhere else.
#pragma once

#include <filesystem>
#include <optional>

namespace faultrun::report {

/// The virtualenv, conda environment or node_modules that holds the file, looking no higher than
/// `limit` or the folders that hold it. Their programs find the rest by their own path.
std::optional<std::filesystem::path> environment_holding(const std::filesystem::path& file,
                                                         const std::filesystem::path& limit);

/// Whether it is a binary whose libraries are found through $ORIGIN.
bool loads_libraries_beside_it(const std::filesystem::path& file);

/// Whether it is a script that asks for its own path, as `dirname "$0"` does.
bool uses_own_path(const std::filesystem::path& file);

}  // namespace faultrun::report
