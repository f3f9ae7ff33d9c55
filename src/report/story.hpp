// A run in words: cause, path, harm, and what to do next.
#pragma once

#include <string>
#include <vector>

#include "report/finished.hpp"

namespace faultrun::report {

/// Lines may hold any bytes that the program chose.
struct Section {
    std::string label;
    std::vector<std::string> lines;
};

/// "crash, expected survived", or "hang, as expected" for a pass that pins a known bug.
std::string headline(const Finished& finished);

/// Sections with nothing to say are left out.
std::vector<Section> story(const Finished& finished);

/// False for a run of which one line says enough.
bool is_worth_telling(const Finished& finished);

}  // namespace faultrun::report
