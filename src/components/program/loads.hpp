// The workloads that faultrun-component runs on each design, and the checks of their results. A
// workload returns its exit status. A check's last line of output says what was lost.
#pragma once

#include <cstdint>
#include <cstdio>
#include <string>

#include "sys/fd.hpp"

namespace faultrun::components::program {

enum class Design { naive, resilient };

/// Logs a loss at every step, and flushes at every tenth.
struct LoggerLoad {
    int steps = 300;
    std::string folder = "drive/logs";
    std::string spool = "spool";
    int step_ms = 0;
    int deadline_ms = 2000;
    bool resume = false;
};

/// A feeder thread makes batches, and the main thread trains on them.
struct QueueLoad {
    int batches = 60;
};

/// Each step gives one job to each worker, and waits for them all.
struct PoolLoad {
    int jobs = 40;
    int workers = 2;
    int deadline_ms = 1000;
};

int run_logger(Design design, const LoggerLoad& load);
int run_queue(Design design, const QueueLoad& load);
int run_pool(Design design, const PoolLoad& load);
int run_worker(Design design);

enum class LogRequirement {
    all_safe,      ///< Every step is in the folder or the spool.
    all_drained,   ///< Every step is in the folder.
    acknowledged,  ///< Every step that the run reported as saved is in one of them.
};

int check_logger(const LoggerLoad& load, LogRequirement requirement);
/// With `accounted`, a batch that the run reported as given back or never made counts too.
int check_queue(const QueueLoad& load, bool accounted);
int check_pool(const PoolLoad& load);

/// Returns the highest step in the folder or the spool, or 0.
int last_logged_step(const LoggerLoad& load);

inline float loss_at(std::int64_t step) {
    return 1.0F / static_cast<float>(step);
}

/// Simulates the work on a batch or a job, with a value that a check can compute again.
inline std::uint32_t gradient_of(int number) {
    return static_cast<std::uint32_t>(number) * 2654435761U;
}

/// Prints a line unbuffered, so that the output of a run that hangs or dies shows its progress.
inline void say(const std::string& line) {
    sys::write_all(1, line + '\n', "standard output");
}

inline void warn(const std::string& line) {
    std::fputs(("faultrun-component: " + line + '\n').c_str(), stderr);
}

}  // namespace faultrun::components::program
