// What can really happen at each place, and how likely it is to show a bug.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "explore/sites/site_map.hpp"
#include "model/scenario.hpp"

namespace faultrun::explore {

/// Something that can happen at a site.
struct CandidateFault {
    std::string name;    ///< For people: "disk-full", "SIGTERM".
    std::string effect;  ///< For `--inject`: "cancel signal=SIGTERM".
    double rank = 0;     ///< Lower is likelier to show a bug.
    std::string path;    ///< The mount or the disk, for those events.
    /// It is a signal that could make the call fail with EINTR, if its handler proves harmless.
    bool interrupts = false;
};

struct Trial {
    std::size_t site = 0;
    CandidateFault mishap;
    Occurrence occurrence = Occurrence::first;

    /// As `--inject` takes it.
    std::string fault(const Map& map) const {
        return mishap.effect + map.selectors(site, occurrence, mishap.path);
    }
};

/// The sites worth a fault. With `everything`, the runtime's housekeeping too.
std::vector<std::size_t> places_of(const Map& map, const model::Scenario& scenario,
                                   bool everything);

std::vector<CandidateFault> mishaps_at(const Map& map, std::size_t index,
                                       const model::Scenario& scenario);

/// Every mishap at every occurrence of the places, likeliest first. `seed` shuffles near equals.
std::vector<Trial> plan_trials(const Map& map, const std::vector<std::size_t>& places,
                               const model::Scenario& scenario, std::optional<std::uint64_t> seed);

}  // namespace faultrun::explore
