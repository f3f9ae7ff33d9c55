// Paths from the traced program, taken apart as text.
#pragma once

#include <string_view>

namespace faultrun::stacks {

inline std::string_view base_name(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

}  // namespace faultrun::stacks
