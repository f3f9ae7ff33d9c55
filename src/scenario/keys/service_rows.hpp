// The keys that the program, its recovery and its services have in common, and `services` itself.
#pragma once

#include <optional>
#include <vector>

#include "scenario/keys/row.hpp"

namespace faultrun::scenario {

inline constexpr const char* run_hint = "name the program, as in 'run: [./app, --flag]'";

/// The result is empty if there were mistakes to report.
std::optional<CommandLine> read_command(const Entry& entry);
Node write_command(const CommandLine& command);

Node write_variables(const Variables& variables);

Readiness read_ready(const Entry& entry);
Node write_ready(const Readiness& ready);

std::vector<Service> read_services(const Entry& entry);
Node write_services(const std::vector<Service>& services);

}  // namespace faultrun::scenario
