// Puts one state after another into the run directory, and runs the recovery and the checks on it.
#pragma once

#include <string>
#include <vector>

#include "power/build/state_builder.hpp"
#include "power/states/older_data.hpp"
#include "run/steps/steps.hpp"

namespace faultrun::run {

/// The paths that belong to services, or to what `setup` left running.
std::vector<std::string> spared_paths(const RunState& run, const power::Record& record);

/// What every state of one run starts from.
struct StateSetting {
    const power::History& history;
    const std::vector<Step>& steps;
    Observation recorded;
    std::filesystem::path output;  ///< All of the checks' input. It is empty if there is none.
    bool ends_at_cut = false;      ///< The program was killed at the record's last moment.
    bool guards_older_data = false;
};

class StateRunner {
public:
    /// The run directory is empty, or else is as the recorded run left it.
    StateRunner(RunState& run, const StateSetting& setting, bool is_empty);

    /// Its `power_cut` tells only the moment and what is destroyed.
    Observation run(const power::DiskState& state);
    /// The same for the last moment, with none of the disk's files there.
    Observation run_emptied();
    void build(const power::DiskState& state);
    /// Leaves the state in the run directory, and copies the disk's files into a new folder: first
    /// those named, and then others while they are few and small.
    void save(const power::DiskState& state, const std::vector<DamagedFile>& first,
              const std::filesystem::path& folder);

private:
    void begin(power::Index moment);
    Observation run_steps();
    std::optional<DestroyedFile> destroyed_in(const power::Layout& layout);

    RunState& run_;
    const StateSetting& setting_;
    const power::Record& record_;
    power::StateBuilder builder_;
    std::optional<power::OlderData> older_data_;
    std::set<std::string> not_made_again_;
    std::optional<std::uint64_t> input_size_;
};

}  // namespace faultrun::run
