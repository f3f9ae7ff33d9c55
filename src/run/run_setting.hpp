// How one run of a scenario is to be made.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <string>

#include "faults/engine/injector.hpp"
#include "model/call_sites.hpp"
#include "run/batch/job_board.hpp"
#include "run/helpers/channel.hpp"

namespace faultrun::run {

/// How a tracer reaches the other processes of its run. The first two are null if it needs none.
struct Wiring {
    const Channel* to_tracer = nullptr;
    const Channel* from_tracer = nullptr;
    std::map<std::string, const Channel*> services;
    const Channel* from_services = nullptr;  ///< Null unless there are some, and time is skipped.
};

struct RunSetting {
    faults::Setting faults;
    std::filesystem::path capture_folder;
    bool counts_all_calls = false;  ///< Not only those of the families that its faults name.
    bool keeps_directory = false;
    bool is_trial = false;  ///< It is one of a search's many runs, so its start must be cheap.
    Probe probe;            ///< Its results go into `capture_folder`.
    JobBoard* board = nullptr;
    StateShare share;

    /// A run directory that an earlier trial may have used, and a folder for what it takes to put
    /// that back as it was. Both are empty for a fresh directory.
    std::filesystem::path reused_directory;
    std::filesystem::path restore_folder;

    // The run fills these in.
    bool has_helpers = false;  ///< Processes that are not traced run beside the program.
    /// The process of faultrun's that adopts the program's orphans in place of init, or 0.
    pid_t reaper = 0;
    Duration clock_lead{};  ///< What earlier launches skipped, since no clock may go back.
    Variables ports;
    Wiring wiring;

    std::string workload_stdout() const { return capture_folder / "workload.whole"; }
};

}  // namespace faultrun::run
