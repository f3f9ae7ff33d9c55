// The stacks of a run that are worth a reader's time, and the source round their leading frames.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "report/report.hpp"
#include "report/secrets.hpp"

namespace faultrun::report {

struct TitledStack {
    std::string title;
    const model::Stack* stack = nullptr;  ///< It is in the run, and has frames.
};

struct RunStacks {
    std::vector<TitledStack> shown;  ///< The first few that differ, the most telling first.
    std::size_t left_out = 0;
};

RunStacks stacks_of(const Run& run);

/// For each of those whose leading frame is in a file that `folder` carries.
std::vector<SourceExcerpt> source_excerpts(const Run& run, const Secrets& secrets,
                                           const std::filesystem::path& folder);

/// Null if the run has none for this frame.
const SourceExcerpt* excerpt_at(const std::vector<SourceExcerpt>& excerpts,
                                const model::Frame& frame);

}  // namespace faultrun::report
