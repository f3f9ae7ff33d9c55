// The reports of several machines: whether they are all of the work, and one summary of them.
#pragma once

#include <functional>

#include "report/report.hpp"

namespace faultrun::report {

/// One `--out` folder.
struct Part {
    std::filesystem::path folder;
    Summary summary;

    /// There are several if the part was merged itself, and none if it does not say.
    std::span<const Partition> partitions() const {
        return summary.parts ? *summary.parts : std::span<const Partition>();
    }
};

/// Finds all that keeps the parts from being whole. `unread` are folders without a summary. Throws
/// BadReport if the parts overlap, or a run's report.json is damaged.
std::vector<Gap> find_missing(const std::vector<Part>& parts, const Texts& unread);

struct Merged {
    Summary summary;
    /// It is what the commands that made the parts would give, and never `pass` with a gap.
    judge::Verdict worst = judge::Verdict::pass;
};

/// Copies a run from the folder of its part, and returns its report for the new place.
using Import = std::function<Run(const Run& run, const std::filesystem::path& part)>;

Merged merge(const std::vector<Part>& given, const std::vector<Gap>& missing, const Import& import);

}  // namespace faultrun::report
