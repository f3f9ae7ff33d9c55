// One summary from those of several parts.
#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "report/merge/parts.hpp"

namespace faultrun::report {

struct Merged {
    Json summary;
    /// As the commands that made the parts would have it, and never `pass` with anything missing.
    judge::Verdict worst = judge::Verdict::pass;
};

/// Gives a run, whose part is in the folder, its new home, and returns its report from there.
using Adopt = std::function<Json(const Json& run, const std::filesystem::path& part)>;

/// `missing` comes from find_missing.
Merged merge(const std::vector<Part>& parts, const Json& missing, const Adopt& adopt);

}  // namespace faultrun::report
