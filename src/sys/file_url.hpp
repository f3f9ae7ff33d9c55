// URLs that name a local file, as those of JavaScript's modules do.
#pragma once

#include <string>
#include <string_view>

namespace faultrun::sys {

/// The path in a file:// URL. Any other name stays as it is.
std::string path_of_url(std::string_view name);

}  // namespace faultrun::sys
