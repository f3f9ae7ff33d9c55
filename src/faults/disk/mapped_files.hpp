// What the events that reach into mappings have in common.
#pragma once

#include <csignal>
#include <vector>

#include "faults/engine/fault_handler.hpp"
#include "sys/maps.hpp"

namespace faultrun::faults {

struct Mapping {
    sys::Region region;
    Target file;  ///< With a descriptor of the process, if it has one for the file.
};

/// A process's mappings of the regular files in `area`, under whatever paths it has those.
std::vector<Mapping> mappings_in(const PathPattern& area, const Caller& process, World& world);

/// Puts on record that a load or store in a mapping of `file` raises SIGBUS.
void record_bus_error(const Context& context, const Caller& thread, const Target& file);

/// Turns the signal of a page fault into the SIGBUS of a page that its file cannot supply.
void force_bus_error(World& world, const Caller& thread, siginfo_t& info);

}  // namespace faultrun::faults
