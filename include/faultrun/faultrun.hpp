// Runs scenarios from a C++ test. Link the CMake target faultrun::faultrun. C++17 is enough.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

// The CMake target sets this to the program that belongs to the library.
#ifndef FAULTRUN_PROGRAM
#define FAULTRUN_PROGRAM "faultrun"
#endif

namespace faultrun {

/// Thrown when faultrun could not be started, was killed, or could not write its reports.
struct Error : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// Thrown for an invalid scenario or option. The text gives each error's file, line and column.
struct Mistake : Error {
    using Error::Error;
};

struct Options {
    /// These are added to the caller's environment, for `${NAME}` and the scenario's commands.
    std::map<std::string, std::string> env;
    /// The folder that reports are written to.
    std::filesystem::path out = "reports";
    unsigned jobs = 1;
    unsigned repeat = 1;
    std::optional<std::uint64_t> seed;
    /// The faultrun program. A bare name is sought on PATH.
    std::filesystem::path program = FAULTRUN_PROGRAM;
};

/// One run of the program. The values are those of report.json, and `json` has the rest, such as
/// the `workload`, the `services` and the `recovery`.
struct Run {
    std::string name;
    std::string verdict;    ///< "pass", "fail", "inconclusive" or "error".
    std::string outcome;    ///< "survived", "recovered", "hang" and so on. Empty for an error.
    std::string signature;  ///< Equal for runs that show the same bug. Empty for an error.
    std::optional<int> exit_code;  ///< Set if the program exited. It is never the recovery's.
    std::string signal;            ///< As in "SIGABRT", if the program died of one.
    std::filesystem::path report;  ///< The folder for `faultrun replay`.
    std::string json;              ///< All of report.json.
};

struct Result {
    /// Whether every run's verdict is "pass".
    bool passed = false;
    /// There is at least one run. They are ordered by file, matrix value, call of `nth: each`
    /// and repeat.
    std::vector<Run> runs;
    /// faultrun's readable output: a line for each run, and an account of each bad outcome.
    std::string text;
};

/// A scenario file, or a folder of them.
///
/// The work is done by the faultrun program, and the caller's process is left as it is: it gets no
/// SIGCHLD, its wait() sees only its own children, its handlers, mask, descriptors and stdio
/// buffers are neither used nor changed, and any number of its threads may run scenarios at once.
/// If the caller dies, the run is ended and cleaned up.
class Scenario {
public:
    /// Validates the scenario without running it. Relative paths are resolved now. Throws Mistake
    /// or Error.
    static Scenario load(const std::filesystem::path& path, Options options = {});

    /// Reads the file again, starts its runs and waits for them. A run that fails, or cannot be
    /// started, is reported in the Result. Throws Mistake or Error.
    [[nodiscard]] Result run() const;

private:
    Scenario(std::filesystem::path path, Options options);

    std::filesystem::path path_;
    Options options_;
};

}  // namespace faultrun
