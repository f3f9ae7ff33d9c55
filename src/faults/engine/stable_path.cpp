#include "faults/engine/stable_path.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace faultrun::faults {

std::string placeholder_name(std::string_view id, std::string_view path) {
    constexpr std::size_t memfd_name_limit = 249;
    return fmt::format("faultrun-lost-{}.{}", id, path).substr(0, memfd_name_limit);
}

std::string_view former_path(std::string_view path) {
    if (!path.starts_with("/memfd:faultrun-lost-")) return path;
    return path.substr(std::min(path.find('/', 1), path.size()));
}

std::string_view relative_to(std::string_view directory, std::string_view path) {
    if (path == directory) return ".";
    const bool inside = path.starts_with(directory) && path[directory.size()] == '/';
    return inside ? path.substr(directory.size() + 1) : path;
}

}  // namespace faultrun::faults
