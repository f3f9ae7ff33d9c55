// The rules by which explore and shrink judge the runs that they make.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "judge/exploration.hpp"
#include "judge/output_baseline.hpp"

namespace faultrun::judge {

struct TrialRun {
    Scenario scenario;
    Observation seen;
    Judgement judgement;
    Outputs outputs;
    std::vector<int> raised_errors;  ///< The errnos that the exceptions of a crash name.

    bool is(Outcome outcome) const { return judgement.outcome() == outcome; }
    bool all_fired() const;
    /// The test in which the faults struck, if the program is pytest. Otherwise it is empty.
    std::string test() const;
    bool is_stuck() const;
    /// Whether it is stuck with a thread that may only be waiting to try again.
    bool may_be_backing_off() const;
    /// Whether it crashed with an uncaught error that says what the fault did.
    bool names_its_cause() const;
    /// The worst finding has the lowest value.
    Outcome severity() const {
        return names_its_cause() ? Outcome::survived : *judgement.outcome();
    }
    /// Unlike a comparison of signatures, this ignores where the faults landed.
    bool ends_like(const TrialRun& other) const;
};

struct Failure {
    Outcome outcome;
    std::string check;  ///< A command that shows the loss, if comparing outputs found one.
};

/// Gives the lines of a source file, or none if it cannot be found.
using SourceLines = std::function<const std::vector<std::string>&(const std::string& file)>;

struct BugIds {
    /// An id names the bug behind a failure: twelve hex digits, which outlast edits elsewhere in
    /// its file. A fault that lasts may hit several places, of which any may be to blame, so there
    /// is an id for each. The first is the likeliest.
    std::vector<std::string> ids;
    /// Without source lines, an id goes by the file that the fault hit. Failures that have the same
    /// text here are one bug that hit several files. It holds for one build only, and may be empty.
    std::string code;
};
BugIds bug_ids(const TrialRun& run, Outcome outcome, const SourceLines& source);

/// Decides which runs with faults are failures.
class FailureClassifier {
public:
    /// `baseline` is a run without faults, and must outlive this.
    FailureClassifier(const TrialRun& baseline, std::vector<Outcome> allowed);

    /// Takes the outputs of another run without faults into account.
    void learn(const Outputs& outputs);
    /// The run's faults must have fired.
    std::optional<Failure> failure_of(const TrialRun& run) const;

private:
    std::optional<std::string> check_for_loss(const TrialRun& run) const;

    const TrialRun& baseline_;
    std::vector<Outcome> allowed_;
    std::vector<Outputs> usual_outputs_;
    std::optional<OutputBaseline> output_baseline_;
};

/// What a second run, which had more time, says of the failure of the first.
enum class Rerun : std::uint8_t { repeated, was_slow, differed };
Rerun judge_rerun(const Failure& failure, const TrialRun& first, const TrialRun& second);

/// Whether only a clock that goes to the horizon can tell this failure from a long wait.
bool may_be_long_wait(const Failure& failure, const TrialRun& run);
/// A wait that only the kernel's TCP timeout ends is a hang all the same. If the run had such a
/// wait, this is a horizon that comes before its end.
std::optional<Duration> horizon_before_tcp_timeout(const TrialRun& run);

/// Whether the fault ends the reader of stdout. What that reader misses is no loss.
bool ends_stdout(const Fault& fault);

/// What is known of one trial.
struct TrialResult {
    TrialState state = TrialState::untested;
    Outcome outcome{};         ///< It has a meaning only in the state `judged`.
    std::string bug;           ///< The id of its finding. It is empty unless the trial failed.
    bool may_be_slow = false;  ///< A run was stuck, and no longer run has shown why.
    bool was_rerun = false;    ///< A second run was made, and did not fail in that way.
    std::optional<Outcome> suspected;  ///< A failure that was neither confirmed nor dismissed.
    /// How long it took on its own clock, if it seemed stuck and then came to an end.
    std::optional<Duration> ended_after;

    /// The search has ended, and no second run showed this failure.
    void leave_unconfirmed();
    /// The state, or the outcome of a judged trial, as summary.json spells it.
    std::string_view name() const;
};

}  // namespace faultrun::judge
