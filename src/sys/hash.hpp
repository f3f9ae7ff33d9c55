// Fingerprints that tell whether contents have changed: XXH128, as `xxh128sum` prints it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace faultrun::sys {

std::string hash_text(std::string_view text);

/// Nothing if the file cannot be read.
std::optional<std::string> hash_file(const std::string& path);

}  // namespace faultrun::sys
