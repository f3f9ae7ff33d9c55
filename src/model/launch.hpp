// The record of one launch of a program. Times are on its clock, and count from its start.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/exception.hpp"
#include "model/frame.hpp"
#include "model/timeline.hpp"
#include "model/wait.hpp"

namespace faultrun::inline model {

struct Injection {
    std::size_t fault = 0;
    Duration time{};
    ThreadId thread;
    std::string thread_name;
    std::string syscall;
    std::string target;
    std::string place;       ///< The target, with `*` for what changes from run to run.
    bool temporary = false;  ///< The program made the file with O_EXCL, as mkstemp does.
    CallResult result;
    std::uint64_t nth = 0;  ///< Among the fault's matching calls; 0 if it met a lasting event.
    Stack stack;
};

struct ProcessRecord {
    std::string lineage;
    std::string program;
    std::optional<Duration> ended;  ///< Empty if faultrun had to end it.
    sys::Exit exit;
    Sender ended_by;  ///< Of a fatal signal.
    Stack stack;      ///< At a fatal signal.
};

struct RaisedException {
    Duration time{};
    ThreadId thread;
    Exception exception;
    bool worked_on = false;  ///< Its process did further work afterwards.
};

/// A distinct line that a process wrote to its stderr, the first time that it did.
struct ErrorLine {
    Duration time{};
    ThreadId thread;
    std::string text;
};

/// A thread that was still there when faultrun ended the program.
struct BlockedThread {
    ThreadId thread;
    std::string thread_name;
    std::string syscall;  ///< Empty if it was running.
    Wait wait;
    Stack stack;
};

/// Whether the thread waits for a new connection, as an idle server does.
inline bool awaits_connections(const BlockedThread& thread) {
    return thread.wait.what == Wait::For::connection ||
           std::ranges::any_of(thread.wait.files, &AwaitedFile::listens);
}

struct RepeatedFailure {
    std::string syscall;
    std::string target;
    int error = 0;
    std::uint64_t times = 0;  ///< In a row.
};

/// What the program did in the last second before the timeout, or in the second half of the time to
/// the horizon.
struct Activity {
    bool idle = false;
    bool burning = false;
    /// It moved data, held back by `short` or `delay`, or a slow peer's data was on its way.
    bool slowed = false;
    /// It got further: it left new files, ran children to success, or computed between outputs.
    bool advancing = false;
    bool left_files = false;    ///< It made several files that are still there.
    bool used_sockets = false;  ///< It moved data over a socket.
    bool only_printed = false;  ///< All its work was to write to stdout or stderr.
    std::optional<RepeatedFailure> repeating;
};

/// Goes by the base name of an executable.
inline bool is_shell(std::string_view program) {
    return program == "sh" || program == "dash" || program == "bash" || program == "ash" ||
           program == "busybox";
}

enum class Ending : std::uint8_t { exited, timeout, deadlock };

/// What a launch is waiting for. A server's goes through these in order, though its checks are in
/// the recovery's launch if there is one. Any other program's only waits for its `end`.
enum class Stage : std::uint8_t { ready, workload, checks, end };

/// The kernel gave up on a silent peer, for which the program had set no limit of its own.
struct TcpTimeout {
    Duration time{};
    std::string peer;
};

/// What `clock: skip` did.
struct Skipping {
    /// At this real time from the launch's start, so much had been skipped and more was about to
    /// be.
    struct Mark {
        Duration real_time{};
        Duration skipped{};
    };

    Duration skipped{};
    bool reached_horizon = false;  ///< That, and not real time, made the ending a `timeout`.
    std::optional<TcpTimeout> tcp_timeout;  ///< The first.
    std::vector<Mark> marks;  ///< Enough to put the events of untraced processes in their place.
};

struct Launch {
    Duration start{};                 ///< From the start of the run's first launch.
    Stage stage = Stage::end;         ///< In which the program ended, or was ended.
    std::optional<Duration> ready;    ///< When it got ready, if it is a server or has a `ready`.
    std::optional<Duration> stopped;  ///< When a server was sent `stop`.
    std::string executable;
    /// Empty for a program in the run directory, which is made there.
    std::string executable_hash;
    Ending ending = Ending::exited;
    Duration duration{};  ///< In real time, until the program ended or was ended.
    Duration overhead{};  ///< The part of that time in which faultrun was working on its calls.
    /// The longest that it used next to no processor time. Only a search measures it.
    Duration longest_quiet{};
    std::optional<sys::Exit> exit;
    Activity activity;

    std::vector<int> fault_signals;  ///< Those that a fault sent or raised.
    std::vector<Injection> injections;
    std::uint64_t injections_left_out = 0;
    std::vector<ProcessRecord> processes;  ///< First the one whose end is the program's.
    std::vector<std::string> orphans;
    std::vector<TimelineEvent> timeline;
    std::uint64_t timeline_left_out = 0;
    std::vector<RaisedException> exceptions;
    std::vector<ErrorLine> error_lines;
    std::vector<BlockedThread> blocked;
    std::vector<WaitingTasks> tasks;  ///< Of the processes in `blocked`. The user's come first.
    Skipping clock;

    /// The `duration` as the program's clock has it.
    Duration elapsed() const { return duration + clock.skipped; }
};

}  // namespace faultrun::inline model
