// The starts, stops and ends of a run's parts, which no traced call shows.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/observation.hpp"

namespace faultrun::story {

struct Milestone {
    enum class Kind : std::uint8_t { start, ready, stop, signal, end };

    Duration time{};  ///< From the program's start.
    Kind kind = Kind::start;
    std::string text;  ///< "started again", "ended with exit 1". It leaves out whose it is.
};

/// When the launch got ready and was sent `stop`, and when it started if it is the recovery.
std::vector<Milestone> launch_milestones(const Scenario& scenario, const Launch& launch,
                                         Phase phase);
std::vector<Milestone> service_milestones(const HelperRecord& service);
/// Empty if no workload was started.
std::vector<Milestone> workload_milestones(const Observation& run);

}  // namespace faultrun::story
