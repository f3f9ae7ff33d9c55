// Facts about a run that several parts of its story rest on.
#pragma once

#include <string>
#include <vector>

#include "story/judged_run.hpp"

namespace faultrun::story {

/// A thread or child process that died of an exception or a signal, or failed after a fault hit it.
struct Casualty {
    bool is_thread = false;
    ThreadId id;
    bool died = true;  ///< Otherwise it chose to exit with a failure.

    /// "thread 1:3", "process 1.2"
    std::string name() const { return is_thread ? "thread " + id.text() : "process " + id.process; }
};

/// In the order of their ends. Neither the program itself nor what `stop` ended is among them.
std::vector<Casualty> casualties(const Launch& launch);

/// The first thread of the process whose end is the program's. A daemon's is not 1:1.
ThreadId main_thread(const Launch& launch);

/// Whether `stop` had been sent by then.
bool is_after_stop(const Launch& launch, Duration time);

/// Whether some thread waits for connections, and none is held up in the middle of its work.
bool only_awaits_connections(const Launch& launch);

/// Whether the workload was started, and had made no progress for a while when it was killed.
bool has_stuck_workload(const Observation& run);

/// Whether the recovery was started and did not succeed, if only for want of time.
bool has_failed_recovery(const Scenario& scenario, const Observation& run);

/// Whether the power cut was worked out from the record of a run that went on to its end.
bool is_cut_afterwards(const JudgedRun& judged);

bool has_finding(const JudgedRun& judged, Outcome outcome);

/// Null if the process is not recorded.
const ProcessRecord* find_process(const Launch& launch, const std::string& lineage);

/// The exception that a runtime reported as the end of a thread. One that was only logged is none.
const RaisedException* uncaught_in_thread(const Launch& launch, const ThreadId& thread);

/// The exception that a process died of, if it did.
const RaisedException* uncaught_in_process(const Launch& launch, const ProcessRecord& process);

/// The first call that a fault hit, passing over those that nobody checks. Null if it hit none.
const Injection* telling_injection(const JudgedRun& judged, std::size_t fault);

/// Whether the run without faults was made, and did not survive.
bool fails_without_faults(const JudgedRun& judged);

/// Whether the run is inconclusive in a way that leaves nothing known of the program: it met no
/// fault, or it fails without faults too.
bool shows_nothing(const JudgedRun& judged);

}  // namespace faultrun::story
