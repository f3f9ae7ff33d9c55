// A scenario as values: checked, with one matrix combination chosen, and with every ${NAME}
// filled in that is not a port.
#pragma once

#include <array>
#include <csignal>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "sys/syscalls.hpp"
#include "sys/time.hpp"
#include "sys/wait_status.hpp"

namespace faultrun::scenario {

/// The YAML that an author wrote. Only scenario/ looks inside it.
struct Node;

}  // namespace faultrun::scenario

namespace faultrun::inline model {

/// In the order in which findings are listed.
enum class Outcome : std::uint8_t {
    hang,
    busy_loop,
    timeout,
    unrecoverable,
    broken_invariant,
    silent_loss,
    crash,
    orphans,
    clean_failure,
    recovered,
    survived,
};

/// "busy-loop", as scenarios and reports spell it.
std::string_view outcome_name(Outcome outcome);

/// The values are the streams' descriptor numbers.
enum class Stream : std::uint8_t { in, out, err };

enum class Kind : std::uint8_t { file, pipe, socket };

/// Which calls. Whatever is given must match; an empty member is not given.
struct Selector {
    /// Exactly one of these two is filled, by the fault's default families if need be.
    std::vector<sys::Family> families;
    std::vector<int> syscalls;
    bool default_calls = false;  ///< Neither `call` nor `syscall` is given.

    std::string path;  ///< A glob: absolute, or relative to the run directory.
    /// `fd`: a call matches through either list.
    std::vector<Stream> streams;
    std::vector<int> descriptors;
    std::optional<Kind> kind;
    /// "HOST:PORT", where HOST is `*`, `localhost`, an IPv4 address or a bracketed IPv6 address
    /// as inet_ntop writes it, and PORT is `*` or a number; or "unix:GLOB".
    std::string address;
    std::string local;    ///< The socket's own address, in the same form.
    std::string process;  ///< "1", "1.2", "1.*.*", "1.**"
    std::string program;
    std::string thread;  ///< "main" and "other" in lower case, or a glob on the name.
    std::string stack;   ///< A glob on the function or the file of some frame.

    bool has_fd() const { return !streams.empty() || !descriptors.empty(); }
    /// Whether it says anything about what a call acts on.
    bool has_target() const { return !path.empty() || has_fd() || kind || has_address(); }
    bool has_address() const { return !address.empty() || !local.empty(); }
    bool operator==(const Selector&) const = default;
};

/// Met when the `nth` matching call has returned or, given `bytes`, when they have moved as many.
struct CallTrigger {
    Selector selector;
    std::uint64_t nth = 1;
    std::optional<std::uint64_t> bytes;
    bool operator==(const CallTrigger&) const = default;
};
struct OutputTrigger {
    std::string regex;
    bool operator==(const OutputTrigger&) const = default;
};
struct TimeTrigger {
    Duration time;
    bool relative = false;  ///< In `until`: counted from the fault's start, not the program's.
    bool operator==(const TimeTrigger&) const = default;
};
using Trigger = std::variant<CallTrigger, OutputTrigger, TimeTrigger>;

struct Errno {
    int error;
    bool operator==(const Errno&) const = default;
};
struct Short {
    std::optional<std::uint64_t> bytes;  ///< At least 1. Default: half.
    bool operator==(const Short&) const = default;
};
struct Delay {
    Duration duration;  ///< May be `forever`.
    bool operator==(const Delay&) const = default;
};
struct Cancel {
    enum class Target : std::uint8_t { process, thread, parent, root, group };
    int signal;
    Target target = Target::process;
    std::optional<Duration> blocked;
    std::optional<Duration> kill_after;
    bool operator==(const Cancel&) const = default;
};
struct MountLost {
    bool operator==(const MountLost&) const = default;
};
struct DiskFull {
    std::uint64_t bytes = 0;
    bool operator==(const DiskFull&) const = default;
};
struct ReaderGone {
    bool operator==(const ReaderGone&) const = default;
};
struct PeerReset {
    /// With `drop`, the reset waits for the peer's next data, and discards it.
    enum class Unread : std::uint8_t { keep, drop };
    Unread unread = Unread::keep;
    bool operator==(const PeerReset&) const = default;
};
struct PeerClosed {
    bool operator==(const PeerClosed&) const = default;
};
struct PeerSilent {
    enum class Direction : std::uint8_t { both, in };
    Direction direction = Direction::both;
    bool operator==(const PeerSilent&) const = default;
};
struct PeerSlow {
    Duration latency{};
    bool operator==(const PeerSlow&) const = default;
};
struct PeerDown {
    bool operator==(const PeerDown&) const = default;
};
struct StaleHandle {
    bool operator==(const StaleHandle&) const = default;
};
struct FdLimit {
    bool operator==(const FdLimit&) const = default;
};
struct ServiceDown {
    std::string service;
    int signal = SIGKILL;
    bool operator==(const ServiceDown&) const = default;
};
/// What a disk may do with changes that are not synced: as ext4 and XFS do, or all that POSIX
/// allows.
enum class DiskModel : std::uint8_t { journal, posix };
struct PowerLoss {
    DiskModel model = DiskModel::journal;
    std::uint64_t states = 500;  ///< The most to try.
    std::string state;           ///< If given, the only one to try.
    bool older_data = false;     ///< A state that destroys older data breaks the invariant.
    bool after_exit = false;
    bool operator==(const PowerLoss&) const = default;
};
struct WritebackFailed {
    bool operator==(const WritebackFailed&) const = default;
};
using Effect = std::variant<Errno, Short, Delay, Cancel, MountLost, DiskFull, ReaderGone, PeerReset,
                            PeerClosed, PeerSilent, PeerSlow, PeerDown, StaleHandle, FdLimit,
                            ServiceDown, PowerLoss, WritebackFailed>;

/// What `inject` says, in its usual spelling: "ENOSPC", "short", "mount-lost".
std::string effect_name(const Effect& effect);

/// An event lasts, and hits every call that the real event would.
bool is_event(const Effect& effect);

/// Whether the disk then lacks some of what the program wrote, so that the run must be recorded.
bool loses_data(const Effect& effect);

inline constexpr std::uint64_t unlimited = std::numeric_limits<std::uint64_t>::max();

/// Which launch of a run: the program's, or the recovery's.
enum class Phase : std::uint8_t { run, recover };

struct Timing {
    std::optional<std::uint64_t> nth;  ///< Empty when not given, and when it is a word.
    bool last = false;
    bool each = false;        ///< It stands for one run for each matching call.
    std::uint64_t times = 1;  ///< May be `unlimited`.
    std::optional<double> probability;
    std::optional<Trigger> after;
    std::optional<Trigger> until;
    std::optional<Duration> duration;  ///< `for`, on any fault but a delay.
    Phase during = Phase::run;

    /// Whether it chooses among the matching calls.
    bool picks_calls() const { return nth || last || each || probability; }
    bool has_end() const { return until || (duration && *duration < forever); }
    /// The time that `for` or `until` gives, if it is the clock that ends the fault.
    std::optional<Duration> time_limit() const {
        if (!until) return has_end() ? duration : std::nullopt;
        const auto* trigger = std::get_if<TimeTrigger>(&*until);
        return trigger != nullptr ? std::optional(trigger->time) : std::nullopt;
    }
    bool operator==(const Timing&) const = default;
};

struct Fault {
    Effect effect;
    Selector selector;
    Timing timing;
    /// What scenario::fault_text gave when the fault was read. Edits do not update it.
    std::string text;
    /// What the author wrote, and the value that it gave. Members that still have that value are
    /// written out in the author's spelling. Both are null for a fault that was built in code.
    std::shared_ptr<const scenario::Node> source;
    std::shared_ptr<const Fault> as_read;
};

/// Whether it begins the moment its `after` is met, and not at a matching call. Events do, and so
/// does a server's `cancel` with no selector, since an idle server may make no call.
bool begins_at_trigger(const Fault& fault, bool is_server);

/// Whether a `power-loss` comes at one moment of the run, and kills the program there.
bool names_a_moment(const Selector& selector, const Timing& timing);

struct Expectation {
    std::vector<Outcome> outcomes{Outcome::survived, Outcome::clean_failure, Outcome::recovered};
    std::vector<sys::Exit> exits;  ///< Any of these; empty when `exit` is not given.
    /// Regexes that must all be found.
    std::vector<std::string> stdout_patterns;
    std::vector<std::string> stderr_patterns;
    std::string check;
    std::string invariant;
    Duration grace = std::chrono::seconds(1);
    bool operator==(const Expectation&) const = default;
};

using Argv = std::vector<std::string>;
struct ShellCommand {
    std::string text;
    bool operator==(const ShellCommand&) const = default;
};
using CommandLine = std::variant<Argv, ShellCommand>;
using Variables = std::vector<std::pair<std::string, std::string>>;

/// A file, folder or link that goes into the run directory.
struct CarriedFile {
    std::string source;       ///< Absolute.
    std::string destination;  ///< Relative to the run directory, and never outside it.
    bool operator==(const CarriedFile&) const = default;
};

/// How to tell that a program or a service is ready. At most one member is given.
struct Readiness {
    std::string port;    ///< A number, or the reference to one of the scenario's `ports`.
    std::string output;  ///< A regex for a line of stdout or stderr.
    std::string check;   ///< A shell command.

    bool is_given() const { return *this != Readiness{}; }
    bool operator==(const Readiness&) const = default;
};

/// Something that the program depends on. It is not traced.
struct Service {
    std::string name;
    CommandLine run;
    Readiness ready;
    int stop = SIGTERM;
    Variables env;
    std::string user;  ///< If empty, the scenario's.
    bool operator==(const Service&) const = default;
};

/// `recover: true`
struct RunAgain {
    bool operator==(const RunAgain&) const = default;
};
using Recovery = std::variant<RunAgain, CommandLine>;

/// With `skip`, the program's clocks jump ahead whenever all of its threads only wait.
enum class ClockMode : std::uint8_t { real, skip };

struct Scenario {
    std::string file;       ///< As the user named it. Empty for `--inject`.
    std::string directory;  ///< Absolute: the value of SCENARIO_DIR.
    std::string name;       ///< With the matrix values, as in "jq [N=3]".
    std::string description;

    CommandLine run;
    std::vector<CarriedFile> files;  ///< Globs are already expanded.
    std::vector<CarriedFile> links;  ///< The same, but they become symbolic links.
    /// Globs on paths in the run directory, for what is not copied with the folders of `files`.
    std::vector<std::string> excluded;
    std::string workdir;  ///< Absolute, or empty for a fresh directory.
    std::string build;
    std::string setup;
    std::string teardown;
    /// These two share no name. Their values may come from the inherited environment, so they are
    /// not for reports.
    Variables matrix;  ///< This combination.
    Variables env;
    /// As written. Looked for in the run directory, then beside the scenario.
    std::string stdin_file;
    /// As written: relative to the run directory, or a device such as /dev/null.
    std::string stdout_file;
    std::string stderr_file;
    bool callers_streams = false;  ///< For `--inject`.

    /// Names of variables. Each run gives them values: see model/ports.hpp.
    std::vector<std::string> ports;
    std::vector<Service> services;
    Readiness ready;
    std::string workload;
    int stop = SIGTERM;
    std::optional<Recovery> recover;
    std::string user;

    Duration timeout = std::chrono::seconds(60);
    ClockMode clock = ClockMode::real;
    Duration horizon = std::chrono::hours(1);  ///< How far a clock that skips may go.
    std::optional<std::uint64_t> seed;
    std::vector<int> success{0};
    bool baseline = true;
    std::vector<Fault> faults;
    Expectation expect;

    /// These two are as in Fault, and are null unless the scenario comes from a file.
    std::shared_ptr<const scenario::Node> source;
    std::shared_ptr<const Scenario> as_read;
    std::size_t combination = 0;  ///< Its place among the runs of that file.

    bool is_server() const { return !workload.empty(); }
    bool skips_time() const { return clock == ClockMode::skip; }
};

/// Null if the scenario has none.
const Fault* find_power_loss(const Scenario& scenario);

/// Each in the order of its enumeration.
inline constexpr std::array<std::string_view, 11> outcome_names{
    "hang",  "busy-loop", "timeout",       "unrecoverable", "broken-invariant", "silent-loss",
    "crash", "orphans",   "clean-failure", "recovered",     "survived"};
inline constexpr std::array<std::string_view, 2> clock_names{"real", "skip"};
inline constexpr std::array<std::string_view, 2> disk_model_names{"journal", "posix"};
inline constexpr std::array<std::string_view, 2> phase_names{"run", "recover"};
inline constexpr std::array<std::string_view, 2> unread_names{"keep", "drop"};
inline constexpr std::array<std::string_view, 2> direction_names{"both", "in"};
inline constexpr std::array<std::string_view, 3> stream_names{"stdin", "stdout", "stderr"};
inline constexpr std::array<std::string_view, 3> kind_names{"file", "pipe", "socket"};
inline constexpr std::array<std::string_view, 5> target_names{"process", "thread", "parent", "root",
                                                              "group"};

}  // namespace faultrun::inline model
