#include "faults/disk/placeholder_file.hpp"

#include <algorithm>

namespace faultrun::faults {

std::string_view former_path(std::string_view path) {
    constexpr std::string_view memfd = "/memfd:";
    if (!path.starts_with(memfd) || !path.substr(memfd.size()).starts_with(stand_in_name)) {
        return path;
    }
    return path.substr(std::min(path.find('/', 1), path.size()));
}

}  // namespace faultrun::faults
