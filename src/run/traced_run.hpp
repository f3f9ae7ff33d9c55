// The program's part of a run: traced, from its start until its last descendant is gone.
#pragma once

#include <filesystem>

#include "faults/injector.hpp"
#include "judge/observation.hpp"
#include "run/survey.hpp"
#include "scenario/scenario.hpp"

namespace faultrun::run {

struct RunSetting {
    faults::Setting faults;
    std::filesystem::path capture_folder;
    bool census = false;     ///< Count the calls of every family.
    bool outsiders = false;  ///< `setup` has left processes running.
    Probe probe;             ///< Its results go into `capture_folder`.
};

/// Takes over the calling process's children and signals.
judge::Observation trace_program(const scenario::Scenario& scenario, const RunSetting& setting);

}  // namespace faultrun::run
