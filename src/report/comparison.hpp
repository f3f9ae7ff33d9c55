// Holds a replayed run against the recorded one.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "report/report.hpp"

namespace faultrun::report {

/// The carried files in a report's folder that are not as recorded, each as a sentence.
std::vector<std::string> changed_inputs(const Run& recorded, const std::filesystem::path& folder);

/// Empty unless the program's file has changed.
std::string changed_program(const Run& recorded, const Run& replayed);

struct Difference {
    bool diverged = false;  ///< The faults did not land where they had.
    std::string text;
    bool fixed = false;  ///< The faults fired, and did no harm.
};
/// For runs with different signatures: the first thing in which they differ.
Difference first_difference(const Run& recorded, const Run& replayed);

}  // namespace faultrun::report
