// The story of a power cut: when it came, what it took, and which call would have prevented that.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "story/story.hpp"

namespace faultrun::story {

/// "rename", "truncation"
std::string_view noun_of(const DiskCall& call);
/// "the rename of a.tmp to a"
std::string phrase(const DiskCall& call);
/// "(3 of 40 states fail, 12 untested)"
std::string states_text(std::uint64_t tried, std::uint64_t failed, std::uint64_t untested);

/// These return nothing for a run without a cut.
std::vector<std::string> cut_lines(const JudgedRun& judged);
std::vector<Section> cut_sections(const JudgedRun& judged);
std::vector<std::string> cut_harm(const JudgedRun& judged);
std::vector<std::string> cut_advice(const JudgedRun& judged);
std::vector<std::string> cut_notes(const JudgedRun& judged);

}  // namespace faultrun::story
