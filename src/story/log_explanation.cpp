// What the failure in a log means, whether it can be ignored, and what to do about it.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "story/search.hpp"
#include "sys/names.hpp"
#include "sys/text.hpp"

namespace faultrun::story {

namespace {

struct Meaning {
    std::string_view means, causes, ignore, remedy;
};

constexpr std::string_view write_was_lost = "no: what was being written is missing or cut";
constexpr std::string_view unless_retried = "only if the work was tried again, and succeeded";
constexpr std::string_view reconnect =
    "connect again, and repeat only requests that are safe to repeat";

// clang-format off
constexpr std::array<std::pair<int, Meaning>, 17> errno_meanings{{
    {ENOTCONN, {"a FUSE mount has lost its daemon",
     "the daemon of a network or cloud drive crashed, was killed or timed out",
     "no: files that were open there stay dead, and what was not yet written is lost",
     "write to a local disk and copy afterwards, or open the file again once the mount is back"}},
    {ECONNABORTED, {"a request was under way when its mount or connection ended",
     "a FUSE daemon died in the middle of a call, or a client left before it was accepted",
     "from `accept`, yes; from a file, no", "after `accept`, go on accepting; open a file again"}},
    {EPIPE, {"the program wrote to a pipe or socket that nobody reads any more",
     "the reader ended first: `head` had enough, a parent was killed or ended its workers, or a peer closed",
     "yes if the reader had all that it wanted, as `head` has; otherwise look for why it ended",
     "stop writing and end quietly; never report this error on the stream that gave it"}},
    {ENOSPC, {"the file system has no room for the write",
     "the disk, a tmpfs such as /dev/shm, or the table of inodes filled up", write_was_lost,
     "free space (`df -h`, `df -i`); write to a temporary file and rename it, and check `close`"}},
    {EDQUOT, {"the user's quota is used up", "a limit on a shared or network disk was reached",
     write_was_lost, "free space or raise the quota, and check `fsync` and `close` too"}},
    {EFBIG, {"the file would grow past a limit", "`ulimit -f`, or the file system's largest size",
     write_was_lost, "raise the limit, or split the file"}},
    {EIO, {"the device or file system could not do the transfer",
     "a failing disk, or a network file system whose server did not answer",
     "no: data was not read, or not written", "look at `dmesg`; write the data again, since a second `fsync` does not"}},
    {ESTALE, {"the server no longer knows the file", "an NFS file was removed or its export changed",
     "no: every later call on that descriptor fails too", "close the file and open it again by its name"}},
    {EROFS, {"the file system takes no writes", "the kernel remounted it read-only after an error",
     write_was_lost, "look at `dmesg`, and repair the disk or write elsewhere"}},
    {ECONNRESET, {"the other end dropped the connection",
     "the peer died or closed with data unread, or a proxy or firewall cut an idle connection",
     "from a client of a server, usually; otherwise the request may or may not have been carried out", reconnect}},
    {ECONNREFUSED, {"nothing listens at that address", "the server is down, or not up yet",
     unless_retried, "check the address, and try again with a growing pause and a limit"}},
    {ETIMEDOUT, {"an answer did not come in time", "a host or a network went away, or the other side is overloaded",
     "not yet: the request may still have been carried out", reconnect}},
    {EINTR, {"a signal arrived while the call was waiting",
     "a handler was installed without SA_RESTART, and the call is not tried again", unless_retried,
     "repeat the call, or install the handler with SA_RESTART"}},
    {ECANCELED, {"the operation was called off", "the program was asked to stop, or closed a queue",
     "yes if the program was meant to stop; otherwise look for what stopped it",
     "stop and join background work before closing what it uses"}},
    {EMFILE, {"the process has used up its descriptors", "a leak, or a low `ulimit -n`",
     "no: nothing can be opened or accepted until some are closed",
     "look for a leak in /proc/PID/fd, raise `ulimit -n`, and pause before accepting again"}},
    {EACCES, {"the file's permissions forbid it", "another owner, or a mount for another user",
     "only if the program can do without that file", "check the owner and mode of the file and of each folder above it"}},
    {ENOENT, {"a part of the path does not exist", "it was removed, or its mount is not there",
     "only if the program can do without that file", "check the working folder, the mount, and who removes the file"}},
}};

constexpr Meaning unconnected_socket{"the socket's connection had already ended",
    "the peer reset it just before this call",
    "yes if nothing more was to be exchanged, but what was last sent may not have been read",
    "treat ENOTCONN here as a lost peer, as ECONNRESET is treated"};
constexpr Meaning task_limit{"a thread or a process could not be started",
    "`ulimit -u`, a container's pids.max, or no memory for another stack",
    "no: its work was not done, and whatever waits for it may wait for ever",
    "bound the pool or raise the limit, and shut the pool down when starting fails"};
constexpr Meaning closed_connection{"the peer closed the connection before its answer was whole",
    "it was restarted or killed, or it closed an idle connection just as that was used again",
    "not yet: the request may still have been carried out", reconnect};
constexpr Meaning cut_file{"a file ends before its contents do",
    "an earlier write was cut short, by a kill, Ctrl-C, a full disk or a power cut. This error is only the consequence",
    "no: the file stays damaged, and each start will fail on it",
    "write to a temporary file, fsync it and rename it over the old one; restore this one from a copy"};
constexpr Meaning cancelled_queue{"a queue was shut down while a thread still waited on it",
    "the session ended, normally or not. This message is a consequence of that end, and not its cause",
    "the message, yes. If the work ended early, the cause is elsewhere: see the exit status, and the lines after it",
    "close the queue and join its threads before the session ends"};
constexpr Meaning orphaned_worker{"a worker had a result to send, and its parent had already ended",
    "the parent was terminated when the work was done, or it was killed. This error is a consequence of that end",
    "yes if the program had finished and its results are whole; no if it stopped early or hangs",
    "close and join the pool before its process ends; if that was killed, look in `dmesg` for a lack of memory"};
constexpr Meaning killed_outright{"", "the kernel ran out of memory, or a scheduler lost patience",
    "no: it had no chance to finish or to clean up", "look in `dmesg` for a lack of memory, and save by writing and renaming"};
// clang-format on

std::string log_section(std::string_view label, std::string_view text) {
    return text.empty() ? "" : fmt::format("  {:<8} {}\n", label, sys::printable(text));
}

Meaning meaning_of_errno(int error) {
    const auto* known = std::ranges::find(errno_meanings, error, &std::pair<int, Meaning>::first);
    return known != errno_meanings.end() ? known->second : Meaning{};
}

Meaning meaning_of_signal(int signal) {
    if (signal == SIGKILL) return killed_outright;
    const std::string_view causes =
        signal == SIGTERM  ? "a scheduler, a service manager or a parent asked it to stop"
        : signal == SIGINT ? "Ctrl-C, or a notebook's stop button"
                           : "";
    if (causes.empty()) return {};
    return {"", causes, "yes if it was meant to stop, and was not in the middle of a save",
            "handle the signal, and save by writing and renaming"};
}

Meaning meaning_of(const Clues& clues) {
    if (clues.aftereffect == Aftereffect::orphaned_worker) return orphaned_worker;
    if (clues.symptom == Symptom::no_thread || clues.symptom == Symptom::no_process)
        return task_limit;
    if (clues.error == ENOTCONN && clues.on_socket) return unconnected_socket;
    if (clues.error != 0) return meaning_of_errno(clues.error);
    if (clues.symptom == Symptom::cut_file) return cut_file;
    if (clues.symptom == Symptom::closed_connection) return closed_connection;
    if (!clues.signals.empty()) return meaning_of_signal(clues.signals.front());
    return clues.aftereffect == Aftereffect::cancelled_queue ? cancelled_queue
                                                             : meaning_of_errno(ECANCELED);
}

std::string errno_line(int error) {
    return fmt::format("{} ({})", sys::errno_name(error), std::strerror(error));
}

std::string failure_line(const Clues& clues) {
    if (clues.error != 0) {
        const bool has_call = clues.call != sys::Family::none;
        return errno_line(clues.error) +
               (has_call ? fmt::format(", from {}", sys::family_name(clues.call)) : "");
    }
    if (clues.symptom == Symptom::cut_file) return "a cut file";
    if (clues.symptom == Symptom::closed_connection) return "a closed connection";
    return clues.signals.empty() ? "a cancellation" : "";
}

}  // namespace

std::string explain_log(const Clues& clues) {
    const Meaning meaning = meaning_of(clues);
    std::string text = log_section("error", failure_line(clues));
    for (const int signal : clues.signals) text += log_section("signal", sys::signal_name(signal));
    text += log_section("means", meaning.means) + log_section("causes", meaning.causes);
    for (const int error : clues.errors) {
        if (error != clues.error) text += log_section("also", errno_line(error));
    }
    if (clues.aftereffect == Aftereffect::cancelled_queue && meaning.means != cancelled_queue.means)
        text += log_section("also", "a cancelled queue, which is only a consequence of the stop");
    text += log_section("raised", fmt::to_string(fmt::join(clues.exceptions, ", ")));
    for (const std::string& path : clues.paths) text += log_section("path", path);
    const bool goes_on = clues.floods && clues.aftereffect == Aftereffect::none;
    text += log_section(
        "ignore?", clues.hangs ? "no: the program then waited until it was interrupted"
                   : goes_on ? "no: it comes again and again, so the program is not getting past it"
                   : meaning.ignore.empty()
                       ? "the log does not say: check the exit status and the results"
                       : meaning.ignore);
    return text + log_section("remedy", meaning.remedy);
}

}  // namespace faultrun::story
