// Sentences about several runs: a replay beside its record, and the trials of an exploration.
#pragma once

#include <string>
#include <vector>

#include "judge/exploration.hpp"

namespace faultrun::story {

/// The call that a fault hit.
struct Landing {
    std::string result, syscall, place, frame;
    bool operator==(const Landing&) const = default;
};

struct RunEnd {
    std::string outcome;
    std::optional<int> code;
    std::string signal, exception, location;
    bool operator==(const RunEnd&) const = default;
};

/// Says that the injection at `index` differs, or is in only one of the runs.
std::string divergence(const std::vector<Landing>& recorded, const std::vector<Landing>& now,
                       std::size_t index);

/// For a replay whose faults landed as recorded, and whose signature differs.
std::string different_end(std::size_t recorded_hits, const RunEnd& recorded, std::size_t hits,
                          const RunEnd& now);

/// For a replay whose faults fired, and did no harm this time.
std::string seems_fixed(const std::string& recorded, const std::string& now);

std::string known_headline(const std::string& outcome);
/// "tried 40 of 52 faults at 12 places"
std::string amount_tried(std::size_t tried, std::size_t planned, std::size_t places);

/// Why these trials give no verdict.
std::string doubt(const std::string& program, const judge::Coverage& coverage);

}  // namespace faultrun::story
