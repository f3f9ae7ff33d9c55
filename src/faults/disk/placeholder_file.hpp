// The names of the memfds that stand in for files on a mount that was lost.
#pragma once

#include <string_view>

namespace faultrun::faults {

/// How each name begins.
inline constexpr std::string_view stand_in_name = "faultrun-lost-";
inline constexpr std::size_t memfd_name_limit = 249;

/// For a stand-in, the path of the file that it stands for. Any other path is returned as is.
std::string_view former_path(std::string_view path);

}  // namespace faultrun::faults
