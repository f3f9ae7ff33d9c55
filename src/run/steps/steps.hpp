// A run is a list of steps. Each gets the run as the earlier ones left it, and throws if the run
// cannot be made.
#pragma once

#include <optional>

#include "model/observation.hpp"
#include "run/observers/disk_space_monitor.hpp"
#include "run/observers/outputs.hpp"
#include "run/run_setting.hpp"
#include "run/steps/capture.hpp"
#include "run/steps/shell_step.hpp"
#include "run/steps/tracer_process.hpp"

namespace faultrun::run {

struct RunState {
    const Scenario& scenario;
    RunSetting setting;
    ShellSetting shell;
    DiskSpaceMonitor disk;
    Observation seen;

    std::optional<ShellStep> setup;  ///< What it left running lives as long as the run.
    std::optional<OutputMeter> outputs;
    std::optional<WholeOutput> whole_stdout;
    std::optional<WholeOutput> whole_stderr;
    std::optional<TracerProcess> program;
};

inline constexpr Duration teardown_when_interrupted = std::chrono::seconds(10);

using Step = void (*)(RunState&);

void set_up(RunState& run);
void start_program(RunState& run);
void await_program(RunState& run);
/// Measures what the program wrote, and looks for the expected patterns in it.
void examine_output(RunState& run);
void run_checks(RunState& run);
/// Comes last, even after a step that failed. It throws nothing.
void tear_down(RunState& run);

}  // namespace faultrun::run
