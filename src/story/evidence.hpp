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

/// In the order of their ends. The program itself is not among them.
std::vector<Casualty> casualties(const Launch& launch);

/// Null if the process is not recorded.
const ProcessRecord* find_process(const Launch& launch, const std::string& lineage);

/// The exception that a runtime reported as the end of a thread. One that was only logged is none.
const RaisedException* uncaught_in_thread(const Launch& launch, const ThreadId& thread);

/// The exception that a process died of, if it did.
const RaisedException* uncaught_in_process(const Launch& launch, const ProcessRecord& process);

/// The first call that a fault hit, passing over those that nobody checks. Null if it hit none.
const Injection* telling_injection(const Launch& launch, std::size_t fault);

/// Whether the run without faults was made, and did not survive.
bool fails_without_faults(const JudgedRun& judged);

/// Whether the run is inconclusive in a way that leaves nothing known of the program: it met no
/// fault, or it fails without faults too.
bool shows_nothing(const JudgedRun& judged);

}  // namespace faultrun::story
