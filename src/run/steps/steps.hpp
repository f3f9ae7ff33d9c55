// A run is a list of steps. Each gets the run as the earlier ones left it, and throws if the run
// cannot be made.
#pragma once

#include <filesystem>
#include <list>
#include <optional>

#include "model/observation.hpp"
#include "run/helpers/service.hpp"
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
    std::optional<Channel> from_services;
    std::list<RunningService> services;
    std::optional<TracerProcess> program;  ///< The launch that is under way.
    Phase phase = Phase::run;              ///< Of that launch, or of the last.
    /// When the program's time is up. It is known once a server is ready.
    std::optional<Time> deadline;
    std::string unmet_ready;              ///< Why the latest launch was not ready.
    std::vector<std::string> free_ports;  ///< Those on which nothing listened at its start.
    std::string checks_input;  ///< After a power cut: the file with what was printed until then.

    /// For every wait: throws if a service has ended by itself.
    void watch();
    bool measures_stdout() const { return setting.probe.outputs && scenario.stdout_file.empty(); }
    std::string workload_stdout() const { return setting.workload_stdout(); }
};

inline constexpr Duration teardown_when_interrupted = std::chrono::seconds(10);

using Step = void (*)(RunState&);

void set_up(RunState& run);
void start_services(RunState& run);
void start_program(RunState& run);
void start_recovery(RunState& run);
/// These two wait for whichever launch is under way.
void await_ready(RunState& run);
void await_end(RunState& run);
void run_workload(RunState& run);
/// Brings back the services whose faults have an end.
void restore_services(RunState& run);
/// Measures what the program wrote, and looks for the expected patterns in it.
void examine_output(RunState& run);
void run_checks(RunState& run);
/// Runs the checks against the server if it is still there, and else once it is reaped.
void check_server(RunState& run);
void stop_server(RunState& run);
/// Comes last, even after a step that failed. It throws nothing.
void tear_down(RunState& run);

}  // namespace faultrun::run
