// Reading a pasted log, and holding a run's output against it.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "model/log_clues.hpp"

namespace faultrun::explore {

using model::Clues;
using model::LoggedFrame;

/// Takes any bytes. It needs no line breaks, and passes over colours, progress bars and prompts.
Clues read_log(std::string_view log);

/// From 0 to 1: how much of the failure in `wanted`, and of its place, is in `found`.
double likeness(const Clues& wanted, const Clues& found);

/// The first thing in which `found` is not the failure in `wanted`. `is_hung` is about its run.
Mismatch mismatch_of(const Clues& wanted, const Clues& found, bool is_hung);

/// These two take a log with its line breaks turned into spaces. `at` is where its error stands.
void find_call(std::string_view flat, std::size_t at, Clues& clues);
void find_symptom(const std::string& flat, Clues& clues);
/// A regex for the words of every symptom.
std::string symptom_words();

/// A log of up to 1 MiB comes back whole. Of a longer one, about that much: its end, the stretches
/// that match the first of `patterns`, and as far as there is room those that match the next.
/// Where a pattern matches too often, the first and the last stretches stay.
std::string excerpt(std::string_view log, std::span<const std::string> patterns);

}  // namespace faultrun::explore
