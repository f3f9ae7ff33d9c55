// Facts about a run that several parts of its story rest on.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "story/judged_run.hpp"

namespace faultrun::story {

/// A thread or child process that died of an exception or a signal, or failed after a fault hit it.
struct Casualty {
    bool is_thread = false;
    std::string id;    ///< "1:3" or "1.2".
    bool died = true;  ///< Otherwise it chose to exit with a failure.

    /// "thread 1:3", "process 1.2"
    std::string name() const { return (is_thread ? "thread " : "process ") + id; }
};

/// In the order of their ends. The program itself is not among them.
std::vector<Casualty> casualties(const model::Observation& run);

/// Null if the process is not recorded.
const model::ProcessRecord* find_process(const model::Observation& run, const std::string& lineage);

/// The exception that a runtime reported as the end of a thread. One that was only logged is none.
const model::RaisedException* uncaught_in_thread(const model::Observation& run,
                                                 const std::string& thread);

/// The exception that a process died of, if it did.
const model::RaisedException* uncaught_in_process(const model::Observation& run,
                                                  const model::ProcessRecord& process);

/// The first call that a fault hit, passing over those that nobody checks. Null if it hit none.
const model::Injection* telling_injection(const model::Observation& run, std::size_t fault);

/// The errno that the call was given. Nothing if it was only cut short, delayed or signalled.
std::optional<int> error_of(const model::Injection& injection);

/// Whether the run without faults was made, and did not survive.
bool fails_without_faults(const JudgedRun& finished);

/// Whether the run is inconclusive in a way that leaves nothing known of the program: it met no
/// fault, or it fails without faults too.
bool shows_nothing(const JudgedRun& finished);

}  // namespace faultrun::story
