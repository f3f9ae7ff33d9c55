// The program's part of a run: traced, from its start until its last descendant is gone.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>

#include "faults/engine/injector.hpp"
#include "model/call_sites.hpp"
#include "model/observation.hpp"
#include "model/scenario.hpp"

namespace faultrun::run {

struct RunSetting {
    faults::Setting faults;
    std::filesystem::path capture_folder;
    bool census = false;       ///< Count the calls of every family.
    bool outsiders = false;    ///< `setup` has left processes running.
    bool one_of_many = false;  ///< A search makes it, so its start must be cheap.
    Probe probe;               ///< Its results go into `capture_folder`.
    /// The process of faultrun's that adopts the program's orphans in place of init, or 0.
    pid_t reaper = 0;
};

/// Takes over the calling process's children and signals. Calls `meanwhile` every so often.
model::Observation trace_program(const model::Scenario& scenario, const RunSetting& setting,
                                 const std::function<void()>& meanwhile);

}  // namespace faultrun::run
