// All that is known of one run, as plain values. Times count from the program's start.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/exception.hpp"
#include "model/frame.hpp"
#include "sys/time.hpp"
#include "sys/wait_status.hpp"

namespace faultrun::inline model {

/// "1.2" for the thread "1.2:3".
inline std::string process_of(const std::string& thread) {
    return thread.substr(0, thread.find(':'));
}

struct Injection {
    std::size_t fault = 0;
    Duration time{};
    std::string thread;
    std::string thread_name;
    std::string syscall;
    std::string target;
    std::string place;       ///< The target, with `*` for what changes from run to run.
    bool temporary = false;  ///< The program made the file with O_EXCL, as mkstemp does.
    std::string result;
    std::uint64_t nth = 0;  ///< Among the fault's matching calls; 0 if it met a lasting event.
    Stack stack;
};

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
    bool untouched = false;  ///< No call or store met the event's path while the event lasted.
    std::vector<Hit> hits;   ///< Fewer than `fired` if there were too many to keep.
    std::vector<std::string> paths;  ///< Globs for the files that its matching calls acted on.

    /// Whether the program met the fault.
    bool took_effect() const { return fired > 0 && !untouched; }
};

/// Words that code compares, and that signatures depend on. The first two are senders of signals,
/// and the others are for BlockedThread::waits_for.
inline constexpr const char* the_kernel = "the kernel";
inline constexpr const char* itself = "itself";
inline constexpr const char* a_timer = "a timer";
inline constexpr const char* with_a_timeout = ", with a timeout";
inline constexpr const char* end_of_delay = "the delay to end";
inline constexpr const char* continuation = "SIGCONT: a signal has stopped it";

struct ProcessRecord {
    std::string lineage;
    std::string program;
    std::optional<Duration> ended;  ///< Empty if faultrun had to end it.
    sys::Exit exit;
    /// Where a fatal signal came from: "a fault", "process 1.2", "itself", "the kernel", "outside".
    std::string ended_by;
    Stack stack;  ///< At a fatal signal.
};

struct TimelineEvent {
    enum class Kind : std::uint8_t {
        injection,
        event,
        failed_call,
        signal,
        exception,
        thread_end,
        process_end,
    };
    Kind kind = Kind::event;
    Duration time{};
    std::string thread;  ///< Empty for an event's beginning and end.
    std::string text;
    std::uint64_t count = 1;  ///< The same, several times in a row.
};

struct RaisedException {
    Duration time{};
    std::string thread;
    Exception exception;
    bool worked_on = false;  ///< Its process did further work afterwards.
};

/// A distinct line that a process wrote to its stderr, the first time that it did.
struct ErrorLine {
    Duration time{};
    std::string thread;
    std::string text;
};

/// A thread that was still there when faultrun ended the run.
struct BlockedThread {
    std::string thread;
    std::string thread_name;
    std::string syscall;  ///< Empty if it was running.
    std::string waits_for;
    Stack stack;
};

/// Calls of one kind by one thread on one target.
struct CallCount {
    std::string thread;
    std::string program;
    std::string syscall;
    std::string target;
    std::string kind;    ///< "file", "pipe", "socket" or empty.
    std::string stream;  ///< "stdout" and so on, or empty.
    int fd = -1;
    bool drained = false;
    std::uint64_t count = 0;
};

/// What the program did in the last second before the timeout.
struct Activity {
    bool idle = false;
    bool burning = false;
    bool slowed = false;  ///< It moved data, held back by `short` or `delay`.
    /// It got further: it left new files, ran children to success, or computed between outputs.
    bool advancing = false;
    bool left_files = false;  ///< It made several files that are still there.
    std::string repeating;    ///< The call that kept failing, if any.
};

struct CheckResult {
    bool passed = false;
    std::string said;  ///< The last line of its output.
};

enum class Ending : std::uint8_t { exited, timeout, deadlock };

struct Observation {
    std::string error;  ///< Why the run could not be made.
    std::uint64_t seed = 0;
    std::string executable;
    std::string
        executable_hash;  ///< Empty for a program in the run directory, which is made there.
    std::string directory;
    bool kept = false;  ///< The directory is still there, because of --keep.
    Ending ending = Ending::exited;
    Duration duration{};  ///< Until the program ended, or was ended.
    Duration overhead{};  ///< The part of that time in which faultrun was working on its calls.
    std::optional<sys::Exit> exit;
    Activity activity;

    std::vector<FaultRecord> faults;
    std::vector<int> fault_signals;  ///< Those that a fault sent or raised.
    std::vector<Injection> injections;
    std::uint64_t injections_left_out = 0;
    std::vector<ProcessRecord> processes;  ///< The program first.
    std::vector<std::string> orphans;
    std::vector<TimelineEvent> timeline;
    std::uint64_t timeline_left_out = 0;
    std::vector<RaisedException> exceptions;
    std::vector<ErrorLine> error_lines;
    std::vector<BlockedThread> blocked;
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
};

}  // namespace faultrun::inline model
