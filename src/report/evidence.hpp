// Facts about a run that several parts of its story rest on.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/finished.hpp"

namespace faultrun::report {

/// A thread or child process that died of an exception or a signal, or failed after a fault hit it.
struct Casualty {
    bool is_thread = false;
    std::string id;    ///< "1:3" or "1.2".
    bool died = true;  ///< Otherwise it chose to exit with a failure.

    /// "thread 1:3", "process 1.2"
    std::string name() const { return (is_thread ? "thread " : "process ") + id; }
};

/// In the order of their ends. The program itself is not among them.
std::vector<Casualty> casualties(const judge::Observation& run);

/// Null if the process is not recorded.
const judge::ProcessRecord* find_process(const judge::Observation& run, const std::string& lineage);

/// The exception that a runtime reported as the end of a thread. One that was only logged is none.
const judge::RaisedException* uncaught_in_thread(const judge::Observation& run,
                                                 const std::string& thread);

/// The exception that a process died of, if it did.
const judge::RaisedException* uncaught_in_process(const judge::Observation& run,
                                                  const judge::ProcessRecord& process);

/// The first call that a fault hit, passing over those that nobody checks. Null if it hit none.
const judge::Injection* telling_injection(const judge::Observation& run, std::size_t fault);

/// The errno that the call was given. Nothing if it was only cut short, delayed or signalled.
std::optional<int> error_of(const judge::Injection& injection);

/// Whether the run without faults was made, and did not survive.
bool fails_without_faults(const Finished& finished);

/// Whether the run is inconclusive in a way that leaves nothing known of the program: it met no
/// fault, or it fails without faults too.
bool shows_nothing(const Finished& finished);

}  // namespace faultrun::report
