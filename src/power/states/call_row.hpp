// The calls of a run in a row, with what came of the cuts between them.
#pragma once

#include <map>
#include <vector>

#include "power/record/record.hpp"

namespace faultrun::power {

struct CutCount {
    std::uint64_t tried = 0;
    std::uint64_t failed = 0;
};

/// Of a long run it keeps the calls around the `reported` moment, the first `lost` change and the
/// first cuts that fail.
std::vector<CutPoint> call_row(const Record& record, const std::map<Index, CutCount>& counts,
                               Index reported, const std::vector<Index>& lost);

}  // namespace faultrun::power
