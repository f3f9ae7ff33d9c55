// report.json and summary.json as values. docs/reports.md says what each field means.
// Outcomes and kinds are kept by name, because a later version may know more of them.
#pragma once

#include <filesystem>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "judge/exploration.hpp"
#include "story/judged_run.hpp"

namespace faultrun::report {

/// It goes up only when a field changes its meaning or goes away.
inline constexpr int format_version = 1;

/// Stored reports that cannot be used, which is bad usage.
class BadReport : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// The JSON that a value was read from. The value is written over it, so unknown fields are kept.
using Origin = std::shared_ptr<const nlohmann::ordered_json>;
using Texts = std::vector<std::string>;

struct Exit {
    std::optional<int> code;
    std::string signal;
};

struct Check {
    bool passed = false;
    std::string said;
};

struct Baseline {
    std::string outcome;
    double seconds = 0;
};

struct FaultEntry {
    std::string inject, text;
    std::uint64_t matched = 0, fired = 0;
    bool untouched = false;
    model::Timing timing;  ///< It is stored as a part of `text`.
};

struct InjectionEntry {
    std::string process, thread, thread_name, syscall, target, place, result;
    std::uint64_t fault = 0, nth = 0;
    double time = 0;
    model::Stack stack;
};

struct ExceptionEntry {
    std::string process, thread, thread_name, type, message, language, location;
    double time = 0;
};

struct BlockedEntry {
    std::string process, thread, thread_name, syscall, waits_for;
    model::Stack stack;
};

struct ProcessEntry {
    std::string process, program, ended_by;
    std::optional<Exit> exit;
    std::optional<double> time;
    model::Stack stack;
};

struct TimelineEntry {
    enum class Kind : std::uint8_t {
        injection,
        fault,
        failed_call,
        signal,
        exception,
        thread_end,
        process_end,
        start,
        ready,
        stop,
    };
    std::string kind, thread, text;
    double time = 0;
    std::uint64_t count = 1;

    bool is(Kind wanted) const;
};

struct Section {
    /// The sections that some format treats apart from the others.
    enum class Role : std::uint8_t { timeline, note, kept, replay, other };
    std::string label;
    Texts lines;

    Role role() const;
};

struct LeftOut {
    std::uint64_t injections = 0, timeline = 0, stdout_bytes = 0, stderr_bytes = 0;
};

/// A file in the report's folder that holds what was printed.
struct OutputFile {
    std::string file;
    std::uint64_t left_out = 0;  ///< Bytes.
};

struct WorkloadEntry {
    std::optional<Exit> exit;  ///< Empty if faultrun killed it.
    bool stuck = false;
    std::vector<TimelineEntry> timeline;
    std::vector<OutputFile> output;
};

struct ServiceEntry {
    std::string name;
    std::optional<Exit> exit;
    std::vector<TimelineEntry> timeline;
    std::vector<OutputFile> output;
};

/// Its members mean what Run's do, and its times too count from the program's start.
struct RecoveryEntry {
    double start = 0, seconds = 0;
    std::optional<double> skipped;
    std::optional<Exit> exit;
    bool deadlock = false;
    std::vector<InjectionEntry> injections;
    std::vector<ExceptionEntry> exceptions;
    std::vector<BlockedEntry> blocked;
    std::vector<model::WaitingTasks> tasks;
    std::vector<ProcessEntry> processes;
    Texts orphans;
    std::vector<TimelineEntry> timeline;
    LeftOut left_out;
    std::vector<OutputFile> output;
};

struct StateCounts {
    std::uint64_t tried = 0, failed = 0, untested = 0;
    /// For one partition's share of the states: the headline without these counts.
    std::string share;
};

/// A power cut: the state that the story is about, and the calls of the run.
struct CutEntry {
    struct Call {
        std::string syscall, path, to, text;
        model::Stack stack;
    };
    struct Point {
        std::uint64_t number = 0, tried = 0, failed = 0;
        std::optional<Call> call;
        bool reported = false, lost = false;
    };
    double seconds = 0;  ///< From the program's start until the last state was tried.
    std::string state;
    std::optional<Call> next, kept;
    std::vector<Call> lost;
    Texts saved;  ///< The state's paths in the report's folder.
    std::vector<Point> calls;
};

struct InputFile {
    std::string path, hash;
    bool carried = true;
};

struct Inputs {
    struct Program {
        std::string name, hash;
    } program;
    std::vector<InputFile> files;
};

/// The lines round a frame's, from a carried file. `file` and `line` are the frame's.
struct SourceExcerpt {
    std::string file;
    int line = 0, first_line = 0;
    Texts lines;
};

/// What explore knows of the bug that a run shows.
struct Finding {
    std::string id;
    bool known = false;        ///< It is listed in `--known`, and so the run passes.
    bool names_cause = false;  ///< It is a crash that says what the fault did.
    Texts triggers;            ///< Each fault that showed it, as `--inject` takes it.
};

struct Run {
    int format = format_version;
    std::string name, description, scenario, scenario_dir, ran_in, report, replay_command;
    judge::Verdict verdict = judge::Verdict::error;
    std::string outcome, signature;  ///< Both are empty if the run could not be made.
    std::string headline, error;
    Texts findings, orphans, notes, unimitated;
    std::optional<Exit> exit;
    double seconds = 0;             ///< In real time. All other times are on the program's clock.
    std::optional<double> skipped;  ///< With `clock: skip`.
    std::uint64_t seed = 0;
    bool deadlock = false, kept = false;
    std::optional<Check> check, invariant;
    std::optional<Baseline> baseline;
    std::vector<FaultEntry> faults;
    std::vector<InjectionEntry> injections;
    std::vector<ExceptionEntry> exceptions;
    std::vector<BlockedEntry> blocked;
    std::vector<model::WaitingTasks> tasks;
    std::vector<ProcessEntry> processes;
    std::vector<TimelineEntry> timeline;
    LeftOut left_out;
    std::optional<WorkloadEntry> workload;
    std::vector<ServiceEntry> services;
    std::optional<RecoveryEntry> recovery;
    std::optional<StateCounts> states;
    std::optional<CutEntry> cut;
    Finding finding;  ///< Its id is empty unless the run is explore's.
    std::vector<Section> story;
    Inputs inputs;
    std::vector<SourceExcerpt> sources;
    Origin origin;

    /// Changes what the report says of its own folder.
    void move_to(const std::string& folder);
    /// `trigger_lines` go into the story.
    void make_finding(Finding facts, Texts trigger_lines);
    /// In real time, from the program's start to its end, the recovery's, or that of the last
    /// state.
    double total_seconds() const {
        if (cut) return cut->seconds;
        return recovery ? recovery->start - skipped.value_or(0) + recovery->seconds : seconds;
    }
    /// The recovery, if the outcome is about it.
    const RecoveryEntry* failed_recovery() const;
    /// The signature, or for a run that could not be made, the first line of its error.
    std::string cause() const {
        return signature.empty() ? error.substr(0, error.find('\n')) : signature;
    }
};

/// Partition `index` of `count`. All partitions of one command have the same `work`.
struct Partition {
    std::size_t index = 1, count = 1;
    std::string work;
};

/// Something that a summary lacks. `parts` is empty unless it is whole partitions.
struct Gap {
    std::string text;
    std::vector<std::size_t> parts;
};

/// One trial of an exploration.
struct Cell {
    std::string program, place, after, fault, occurrence, outcome, suspected, report;
    std::optional<double> ended_after;  ///< In seconds, if it seemed to hang and came to an end.
    Origin origin;

    judge::TrialState state() const { return judge::trial_state(outcome); }
};

struct Exploration {
    std::size_t points = 0, runs = 0, untested = 0;
    std::optional<std::size_t> places;
    std::optional<std::vector<Cell>> grid;
    Texts notes;
    std::optional<Texts> unhealthy, inconclusive;
    Texts known_not_found;  ///< Entries of `--known`.
};

struct Summary {
    struct Replay {
        std::size_t runs = 0, reproduced = 0, diverged = 0;
        bool fixed = false;
    };
    struct Shrink {
        std::size_t from = 0, to = 0, runs = 0;
    };
    struct Reproduce {
        bool found = false;
        std::optional<bool> exact, needs_fault;
        std::optional<std::string> scenario;
        std::string result;
    };
    std::vector<Run> runs;
    std::size_t unfinished = 0;
    std::optional<std::vector<Partition>> parts;
    std::optional<Exploration> explore;
    std::optional<Replay> replay;
    std::optional<Shrink> shrink;
    std::optional<Reproduce> reproduce;
    std::optional<std::vector<Gap>> missing;
    bool merged = false;  ///< merge writes the fields in an order of its own.

    std::span<const Cell> grid() const;
    bool has_unmade_trial() const;
    /// Why an exploration that confirmed no failure is still no pass.
    Texts doubts() const;
};

/// The output of `faultrun calls --json` is a list of these.
struct CallListing {
    struct Row {
        std::uint64_t count = 0;
        std::string call, syscall, process, thread, program, kind, stream, target;
        std::optional<int> fd;
        bool local = false;
        std::string during;  ///< Empty for the program's own calls.
    };
    std::string name, outcome;
    std::vector<Row> calls;
};

/// The output of `faultrun validate --json` is a list of these.
struct PlannedRun {
    std::string name, scenario;
};

/// The output of `faultrun doctor --json`.
struct Diagnosis {
    struct Probe {
        std::string name, result, problem;
    };
    bool ok = false;
    std::vector<Probe> checks;
};

/// Fills in all but `inputs`, `sources` and the files of output. `folder` is where the report will
/// be.
Run report_of(const story::JudgedRun& judged, const std::string& folder);
std::vector<CallListing::Row> call_rows(const std::vector<model::CallCount>& calls);

/// The name, within the `--out` folder, of the folder in a `report` field.
inline std::string folder_name(const std::string& report) {
    return report.substr(report.rfind('/') + 1);
}

/// Invalid UTF-8 becomes U+FFFD. All but a run are marked as faultrun's, and safe to print in CI.
std::string json_text(const Run& run);
std::string json_text(const Summary& summary);
std::string json_text(const std::vector<CallListing>& listings);
std::string json_text(const std::vector<PlannedRun>& runs);
std::string json_text(const Diagnosis& diagnosis);

/// These return nothing if the folder has no such file, and throw BadReport if it cannot be used.
std::optional<Run> read_report(const std::filesystem::path& folder);
std::optional<Summary> read_summary(const std::filesystem::path& folder);

/// Joins the lists of the two, and adds their counts.
Summary sum_of(const Summary& earlier, const Summary& later);

}  // namespace faultrun::report
