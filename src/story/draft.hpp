// What `init` says, and the comments of the scenario that it writes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "judge/trial.hpp"

namespace faultrun::story::draft {

std::string heading(const std::string& file);
inline constexpr std::string_view ports = "Each run gets a free port.";
inline constexpr std::string_view files = "Each run starts in a new folder, with a copy of these.";
/// `changed` are the links through which the program wrote.
std::string links(const std::vector<std::string>& changed);
inline constexpr std::string_view workload =
    "A stand-in. Put your own requests here, and the files that they need in `files`.";
inline constexpr std::string_view faults = "One run for each of the faults most worth trying.";
inline constexpr std::string_view no_faults =
    "The run made no call that is worth a fault. `faultrun calls` lists those that it did make.";
inline constexpr std::string_view check =
    "To catch a run that claims success and has lost results, say what must hold:\n"
    "expect:\n"
    "  check: test -s results.csv";

std::string watching_text(const std::string& name);
std::string written_text(const std::string& file, std::size_t count);
/// Why nothing was written. `output` is what the run printed.
std::string failed_text(const judge::TrialRun& run, std::string_view output);

}  // namespace faultrun::story::draft
