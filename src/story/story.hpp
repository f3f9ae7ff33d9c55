// A run in words: cause, path, harm, and what to do next.
#pragma once

#include <string>
#include <vector>

#include "story/judged_run.hpp"

namespace faultrun::story {

/// Lines may hold any bytes that the program chose.
struct Section {
    std::string label;
    std::vector<std::string> lines;
};

/// The headline without the count of states.
std::string verdict_text(const JudgedRun& judged);
/// "crash, expected survived", or "hang, as expected" for a pass that pins a known bug.
std::string headline(const JudgedRun& judged);

/// Sections with nothing to say are left out.
std::vector<Section> story(const JudgedRun& judged);

/// False for a run of which one line says enough.
bool is_worth_telling(const JudgedRun& judged);

}  // namespace faultrun::story
