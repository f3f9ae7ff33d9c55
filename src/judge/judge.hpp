// From what was seen to an outcome and a verdict.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/observation.hpp"
#include "model/scenario.hpp"

namespace faultrun::judge {

/// From best to worst.
enum class Verdict : std::uint8_t { pass, inconclusive, fail, error };

std::string_view verdict_name(Verdict verdict);
int exit_status(Verdict verdict);

/// Why the verdict is not `pass`.
enum class Reason : std::uint8_t {
    none,
    run_failed,
    may_be_slow,
    no_fault_met,
    baseline_not_made,
    baseline_fails,
    other_outcome,
    other_exit,
    missing_in_stdout,
    missing_in_stderr,
    fault_not_met,
    not_imitated,
    in_other_share,  ///< A state of another partition may give the expected outcome.
};

struct Judgement {
    Verdict verdict = Verdict::error;
    std::vector<Outcome> findings;  ///< Empty if the run could not be made.
    Reason reason = Reason::run_failed;
    std::string signature;
    Phase subject = Phase::run;  ///< The launch that the outcome is about.

    std::optional<Outcome> outcome() const {
        return findings.empty() ? std::nullopt : std::optional(findings.front());
    }
};

/// `baseline` is the same scenario's run without faults, if there was one.
std::vector<Outcome> findings_of(const Scenario& scenario, const Observation& run,
                                 const Observation* baseline);
bool survived(const Scenario& scenario, const Observation& run);
Judgement judge(const Scenario& scenario, const Observation& run, const Observation* baseline);

/// For a launch that got there: whether it made no progress in the second half of its time.
bool is_stuck_at_horizon(const Launch& launch);

/// Whether real time ran out while the skipping clock had yet to reach a fault's end. The program
/// may be waiting for just that.
bool ends_within_outage(const Scenario& scenario, const Observation& run);

/// Whether a launch ended in success. For a server that is at `stop`, of which it may die, or with
/// a success status after a fault's signal. A server's recovery must also have got ready.
bool ends_well(const Scenario& scenario, const Launch& launch);
bool recovery_succeeded(const Scenario& scenario, const Launch& recovery);

/// The process whose crash `process` is or passes on, if any.
const ProcessRecord* origin_of_crash(const Launch& launch, const ProcessRecord& process);
/// The last exception that a process printed and did not get past, if any.
const RaisedException* last_exception(const Launch& launch, const std::string& lineage);

}  // namespace faultrun::judge
