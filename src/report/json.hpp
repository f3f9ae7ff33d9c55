// report.json. The other formats are made from it, so they can be made again from stored reports.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "story/judged_run.hpp"

namespace faultrun::report {

using Json = nlohmann::ordered_json;

/// Goes up only when a field changes its meaning or goes away.
inline constexpr int format_version = 1;

/// All but `inputs`. `folder` is where the report will be.
Json run_json(const story::JudgedRun& finished, const std::string& folder);

/// Changes what a stored report says of its own folder.
void move_run(Json& run, const std::string& folder);

Json calls_json(const std::vector<model::CallCount>& calls);

/// Invalid UTF-8 becomes U+FFFD.
std::string json_text(const Json& json);

}  // namespace faultrun::report
