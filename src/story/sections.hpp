// The lines of each section of a story.
#pragma once

#include <string>
#include <vector>

#include "story/judged_run.hpp"

namespace faultrun::story {

/// What a run cost, and whether that matters.
std::vector<std::string> harm(const JudgedRun& judged);
std::vector<std::string> can_it_be_ignored(const JudgedRun& judged);

/// The end of the timeline if no fault fired.
std::vector<TimelineEvent>::const_iterator first_fault(const Launch& launch);

/// What followed the first fault in all parts of the run, timed from it.
std::vector<std::string> sequel(const JudgedRun& judged);

/// Who ended first, who ended it, and how long the main thread took to notice.
std::vector<std::string> order(const JudgedRun& judged);

/// What the program said only after the fault, and what it says anyway.
std::vector<std::string> stderr_lines(const JudgedRun& judged);

/// Whether stderr got a line after the fault, or at all if none fired, that the baseline lacks.
bool wrote_anything_new(const JudgedRun& judged);

/// What a program's author might change. Each line rests on something that was seen.
std::vector<std::string> advice(const JudgedRun& judged);

/// Why the program never met a fault, and the nearest calls and paths that it did use.
std::vector<std::string> unfired(const JudgedRun& judged);

/// How long each launch ran on its clock, if time was skipped and it did not get to the horizon.
std::vector<std::string> skipped_time(const JudgedRun& judged);
/// "still waiting for 127.0.0.1:5432 after 1 h, of which 59 min 58 s were skipped"
std::string state_at_horizon(const Launch& launch, bool is_stuck);

/// The notes of the run, of its stacks and of its baseline, each once.
std::vector<std::string> notes_of(const JudgedRun& judged);

/// The silent peer that the program was waiting for when it was ended.
std::vector<std::string> silent_peer(const JudgedRun& judged);

/// Empty unless a network event explains the outcome.
std::string network_advice(const JudgedRun& judged);

}  // namespace faultrun::story
