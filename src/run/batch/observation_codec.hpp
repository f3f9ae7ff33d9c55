// Carries an Observation from the process that made it. The bytes are not a stored format.
#pragma once

#include <filesystem>
#include <string>

#include "model/call_sites.hpp"
#include "model/observation.hpp"
#include "model/usage.hpp"

namespace faultrun::run {

std::string encode(const model::Observation& observation);
model::Observation decode(const std::string& bytes);

/// What a probe finds is kept in the run's capture folder. What was not saved loads as empty.
void save_call_sites(const std::filesystem::path& folder, const CallSites& sites);
CallSites load_call_sites(const std::filesystem::path& folder);
void save_usage(const std::filesystem::path& folder, const Usage& usage);
Usage load_usage(const std::filesystem::path& folder);
void save_outputs(const std::filesystem::path& folder, const std::vector<Output>& outputs);
std::vector<Output> load_outputs(const std::filesystem::path& folder);

}  // namespace faultrun::run
