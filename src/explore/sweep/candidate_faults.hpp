// What can really happen at each place, and how likely it is to show a bug.
#pragma once

#include <csignal>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "explore/sites/site_map.hpp"
#include "model/scenario.hpp"

namespace faultrun::explore {

/// Something that can happen at a site.
struct CandidateFault {
    Effect effect;
    double rank = 0;   ///< Lower is likelier to show a bug.
    std::string path;  ///< The mount or the disk, for those events.
    /// It is a signal that could make the call fail with EINTR, if its handler proves harmless.
    bool interrupts = false;
    std::optional<Duration> lasts;  ///< The fault's `for`.

    /// The signal that it sends, or 0.
    int signal() const;
    /// Its kind, such as "disk-full" or "SIGTERM". Partitions and summary.json depend on these.
    std::string name() const;
};
inline constexpr Cancel kill_reader{SIGKILL, Cancel::Target::parent};

struct PlannedTrial {
    std::size_t site = 0;
    CandidateFault candidate;
    Occurrence occurrence = Occurrence::first;

    Fault fault(const SiteMap& map) const;
};

/// The sites worth a fault. With `everything`, the runtime's housekeeping too.
std::vector<std::size_t> sites_worth_trying(const SiteMap& map, const model::Scenario& scenario,
                                            bool everything);

std::vector<CandidateFault> candidates_at(const SiteMap& map, std::size_t index,
                                          const model::Scenario& scenario);

/// Every candidate at every occurrence of the places, likeliest first. `seed` shuffles near equals.
std::vector<PlannedTrial> plan_trials(const SiteMap& map, const std::vector<std::size_t>& places,
                                      const model::Scenario& scenario,
                                      std::optional<std::uint64_t> seed);

}  // namespace faultrun::explore
