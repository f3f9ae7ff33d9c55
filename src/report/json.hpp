// Untyped JSON, for output that is no report.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace faultrun::report {

using Json = nlohmann::ordered_json;

/// Invalid UTF-8 becomes U+FFFD.
std::string json_text(const Json& json);

}  // namespace faultrun::report
