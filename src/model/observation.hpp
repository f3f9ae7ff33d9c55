// All that is known of one run, as plain values.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/helper.hpp"
#include "model/launch.hpp"
#include "model/power_cut.hpp"
#include "model/scenario.hpp"

namespace faultrun::inline model {

/// A hit, in the terms that a replay can ask for it.
struct Hit {
    std::uint64_t nth = 0;
    std::string path;  ///< A glob, if the call acted on a file.
    std::uint64_t nth_on_path = 0;
};

struct FaultRecord {
    std::uint64_t matched = 0;
    std::uint64_t fired = 0;
    bool opened = false;
    bool closed = false;
    bool outranked = false;
    bool concurrent = false;        ///< Its matching calls came from several threads.
    std::optional<Duration> began;  ///< For an event.
    std::string began_on;
    bool began_on_client = false;  ///< That is a connection that a server accepted.
    bool untouched = false;  ///< No call or store met the event's path while the event lasted.
    std::vector<Hit> hits;   ///< Fewer than `fired` if there were too many to keep.
    std::vector<std::string> paths;  ///< Globs for the files that its matching calls acted on.

    /// Whether the program met the fault.
    bool took_effect() const { return fired > 0 && !untouched; }
};

/// Calls of one kind by one thread on one target.
struct CallCount {
    ThreadId thread;
    std::string program;
    std::string syscall;
    sys::Family family = sys::Family::none;
    std::string target;
    std::optional<Kind> kind;
    std::optional<Stream> stream;
    int fd = -1;
    bool drained = false;
    std::uint64_t count = 0;
    bool local = false;  ///< The target is a server's own address.
    Phase during = Phase::run;
};

/// As scenarios spell it, or empty.
inline std::string_view name_of(std::optional<Kind> kind) {
    return kind ? kind_names.at(static_cast<std::size_t>(*kind)) : "";
}
inline std::string_view name_of(std::optional<Stream> stream) {
    return stream ? stream_names.at(static_cast<std::size_t>(*stream)) : "";
}

struct CheckResult {
    bool passed = false;
    std::string said;  ///< The last line of its output.
};

struct Observation {
    std::string error;          ///< Why the run could not be made.
    bool lacked_space = false;  ///< That is for want of disk space, and not the scenario's doing.
    std::uint64_t seed = 0;
    std::string directory;
    bool kept = false;  ///< The directory is still there, because of --keep.

    /// The program's, which is always there, and then the recovery's if it was started.
    std::vector<Launch> launches = std::vector<Launch>(1);
    Printed recovery_printed;
    std::vector<HelperRecord> services;    ///< Those that were started.
    std::optional<HelperRecord> workload;  ///< If it was started.
    /// Each is from the launch of the fault's phase, and its times count from that launch's start.
    std::vector<FaultRecord> faults;
    std::vector<CallCount> calls;
    std::vector<std::string> notes;
    /// What the program did that a fault could not imitate. Each is among the notes too.
    std::vector<std::string> unimitated;
    /// Some of the paths in the run directory at the end, if an event was untouched.
    std::vector<std::string> files;

    std::optional<CheckResult> check;
    std::optional<CheckResult> invariant;
    /// The expected regexes that were not found.
    std::vector<std::string> missing_in_stdout;
    std::vector<std::string> missing_in_stderr;

    bool is_recorded = false;  ///< Every change to the run directory is on record.
    /// If states of the disk were tried. The recovery and the checks are then the worst state's.
    std::optional<PowerCut> power_cut;

    /// Whether the power went before the program's end, so that how it ended does not count.
    bool is_cut_short() const { return power_cut && power_cut->is_before_end; }

    Launch& program() { return launches.front(); }
    const Launch& program() const { return launches.front(); }
    const Launch* recovery() const { return launches.size() > 1 ? &launches[1] : nullptr; }
};

}  // namespace faultrun::inline model
