#include "judge/judge.hpp"

#include <algorithm>
#include <array>
#include <csignal>

#include "judge/signature.hpp"
#include "sys/lookup.hpp"

namespace faultrun::judge {

namespace {

using sys::contains;

bool claims_success(const Scenario& scenario, const Launch& launch) {
    return launch.exit && launch.exit->signal == 0 && contains(scenario.success, launch.exit->code);
}

bool is_child_of(const ProcessRecord& child, const ProcessRecord& parent) {
    return child.lineage.starts_with(parent.lineage) &&
           child.lineage.rfind('.') == parent.lineage.size();
}

// Work that follows an uncaught exception is that of exit handlers, destructors and other threads.
bool is_got_past(const RaisedException& raised, const sys::Exit& exit) {
    const Exception& exception = raised.exception;
    if (exception.fate == Exception::Fate::ignored) return true;
    const bool fatal = exception.fate == Exception::Fate::fatal ||
                       (exception.fatal_status != 0 && exit.code == exception.fatal_status);
    return raised.worked_on && !fatal;
}

// Whether a run without faults shows that the timeout leaves ample time. Empty if there is none.
std::optional<bool> is_ample(const Scenario& scenario, const Launch& launch,
                             const Observation* baseline) {
    if (baseline == nullptr || !baseline->error.empty()) return std::nullopt;
    // The time that faultrun took from the program is not the program's.
    return std::ranges::all_of(baseline->launches, [&](const Launch& usual) {
        return usual.duration <= scenario.timeout / 2 &&
               usual.duration - usual.overhead <= (scenario.timeout - launch.overhead) / 2;
    });
}

Outcome outcome_at_timeout(const Launch& launch, std::optional<bool> ample) {
    if (launch.ending == Ending::deadlock) return Outcome::hang;
    if (launch.clock.reached_horizon)
        return is_stuck_at_horizon(launch) ? Outcome::hang : Outcome::timeout;
    if (ample == false || launch.activity.left_files) return Outcome::timeout;
    if (launch.activity.repeating) return Outcome::busy_loop;
    if (launch.activity.advancing) return Outcome::timeout;
    if (launch.activity.idle) return Outcome::hang;
    const bool spins = launch.activity.burning && !launch.activity.slowed && ample == true;
    return spins ? Outcome::busy_loop : Outcome::timeout;
}

// A server may do its housekeeping, such as writing a log, while its clients wait for ever.
Outcome outcome_of_unfinished(const HelperRecord& workload, const Launch& server,
                              std::optional<bool> ample) {
    const Activity& activity = server.activity;
    if (server.ending == Ending::deadlock) return Outcome::hang;
    if (!workload.stuck || ample == false || activity.used_sockets || activity.slowed)
        return Outcome::timeout;
    if (activity.burning || activity.repeating || activity.left_files)
        return outcome_at_timeout(server, ample);
    return Outcome::hang;
}

std::optional<Outcome> outcome_as_seen(const Scenario& scenario, const Observation& run,
                                       const Observation* baseline) {
    const Launch& program = run.program();
    if (run.is_cut_short()) return std::nullopt;
    const std::optional<bool> ample = is_ample(scenario, program, baseline);
    if (run.workload && !run.workload->exit)
        return outcome_of_unfinished(*run.workload, program, ample);
    if (program.ending == Ending::exited) return std::nullopt;
    // The workload ended in the last moment, so that the server was never asked to.
    if (program.stage == Stage::workload && program.ending == Ending::timeout)
        return Outcome::timeout;
    return outcome_at_timeout(program, ample);
}

// What kept the program or its workload from ending, if anything did.
std::optional<Outcome> outcome_of_stall(const Scenario& scenario, const Observation& run,
                                        const Observation* baseline) {
    const auto seen = outcome_as_seen(scenario, run, baseline);
    return seen == Outcome::hang && ends_within_outage(scenario, run) ? Outcome::timeout : seen;
}

// A recovery that is still getting further may only need more time.
std::optional<Outcome> outcome_of_recovery(const Scenario& scenario, const Observation& run,
                                           const Observation* baseline) {
    const Launch* recovery = run.recovery();
    if (recovery == nullptr || recovery_succeeded(scenario, *recovery)) return std::nullopt;
    const bool is_slow =
        !recovery->exit &&
        outcome_at_timeout(*recovery, is_ample(scenario, *recovery, baseline)) == Outcome::timeout;
    return is_slow ? Outcome::timeout : Outcome::unrecoverable;
}

std::pair<Verdict, Reason> verdict_of(const Scenario& scenario, const Observation& run,
                                      const Observation* baseline, Outcome outcome) {
    using enum Verdict;
    const Expectation& expect = scenario.expect;
    const std::optional<sys::Exit>& ended = run.program().exit;
    const auto unmet = std::ranges::count(run.faults, false, &FaultRecord::took_effect);
    if (outcome == Outcome::timeout) return {inconclusive, Reason::may_be_slow};
    if (unmet > 0 && unmet == std::ssize(run.faults)) return {inconclusive, Reason::no_fault_met};
    if (baseline != nullptr && !baseline->error.empty())
        return {inconclusive, Reason::baseline_not_made};
    if (baseline != nullptr && !survived(scenario, *baseline))
        return {inconclusive, Reason::baseline_fails};
    const auto is_worse = [&](Outcome it) { return it < outcome && it < Outcome::clean_failure; };
    if (!contains(expect.outcomes, outcome) && run.power_cut && run.power_cut->is_share &&
        std::ranges::any_of(expect.outcomes, [&](Outcome it) { return it < outcome; }))
        return {inconclusive, Reason::in_other_share};
    // What a cut would have done is not known, so only harm that is there without one counts.
    const bool lacks_states =
        !run.is_recorded && std::ranges::any_of(scenario.faults, loses_data, &Fault::effect);
    if (lacks_states &&
        (outcome >= Outcome::clean_failure || std::ranges::any_of(expect.outcomes, is_worse)))
        return {inconclusive, Reason::not_imitated};
    if (!contains(expect.outcomes, outcome)) return {fail, Reason::other_outcome};
    if (!expect.exits.empty() && !(ended && contains(expect.exits, *ended)))
        return {fail, Reason::other_exit};
    if (!run.missing_in_stdout.empty()) return {fail, Reason::missing_in_stdout};
    if (!run.missing_in_stderr.empty()) return {fail, Reason::missing_in_stderr};
    if (unmet > 0) return {inconclusive, Reason::fault_not_met};
    if (!run.unimitated.empty()) return {inconclusive, Reason::not_imitated};
    return {pass, Reason::none};
}

}  // namespace

std::string_view verdict_name(Verdict verdict) {
    constexpr std::array<std::string_view, 4> names{"pass", "inconclusive", "fail", "error"};
    return names.at(static_cast<std::size_t>(verdict));
}

int exit_status(Verdict verdict) {
    constexpr std::array<int, 4> statuses{0, 3, 1, 4};
    return statuses.at(static_cast<std::size_t>(verdict));
}

// To report the same failure again and again is no progress.
bool is_stuck_at_horizon(const Launch& launch) {
    return launch.activity.idle || (launch.activity.only_printed && launch.activity.repeating);
}

bool ends_within_outage(const Scenario& scenario, const Observation& run) {
    const Launch& program = run.program();
    if (!scenario.skips_time() || program.ending == Ending::deadlock ||
        program.clock.reached_horizon)
        return false;
    for (std::size_t i = 0; i < run.faults.size(); ++i) {
        const Timing& timing = scenario.faults.at(i).timing;
        if (timing.during == Phase::run && run.faults[i].took_effect() && !run.faults[i].closed &&
            timing.time_limit().value_or(forever) < scenario.horizon)
            return true;
    }
    return false;
}

bool ends_well(const Scenario& scenario, const Launch& launch) {
    if (!scenario.is_server()) return claims_success(scenario, launch);
    if (!launch.stopped) {
        // A check may ask the server to shut down.
        const bool was_asked = !launch.fault_signals.empty() || launch.stage == Stage::checks;
        return was_asked && claims_success(scenario, launch);
    }
    // A shell or a JVM passes on a signal as 128 plus its number.
    return claims_success(scenario, launch) || launch.exit == sys::Exit{.signal = scenario.stop} ||
           launch.exit == sys::Exit{.code = 128 + scenario.stop};
}

bool recovery_succeeded(const Scenario& scenario, const Launch& recovery) {
    if (scenario.is_server() && scenario.ready.is_given() && !recovery.ready) return false;
    return claims_success(scenario, recovery) || ends_well(scenario, recovery);
}

const RaisedException* last_exception(const Launch& launch, const std::string& lineage) {
    const auto process = std::ranges::find(launch.processes, lineage, &ProcessRecord::lineage);
    const sys::Exit exit = process != launch.processes.end() ? process->exit : sys::Exit{};
    const auto found = std::find_if(
        launch.exceptions.rbegin(), launch.exceptions.rend(),
        [&](const auto& it) { return it.thread.process == lineage && !is_got_past(it, exit); });
    return found == launch.exceptions.rend() ? nullptr : &*found;
}

const ProcessRecord* origin_of_crash(const Launch& launch, const ProcessRecord& process) {
    if (!process.ended || process.exit == sys::Exit{}) return nullptr;
    if (process.exit.signal != 0) {
        return contains(launch.fault_signals, process.exit.signal) ? nullptr : &process;
    }
    if (const RaisedException* raised = last_exception(launch, process.lineage)) {
        const Exception& exception = raised->exception;
        const int signal = exception.type == "KeyboardInterrupt" ? SIGINT : exception.signal;
        if (!contains(launch.fault_signals, signal)) return &process;
    }
    for (const ProcessRecord& child : launch.processes) {
        // A shell passes on a signal as 128 plus its number, and Python as its negative.
        const int code = process.exit.code;
        const bool passed_on = child.exit.signal == 0 ? code == child.exit.code
                                                      : code == 128 + child.exit.signal ||
                                                            code == 256 - child.exit.signal;
        if (!passed_on || !is_child_of(child, process)) continue;
        if (const ProcessRecord* origin = origin_of_crash(launch, child)) return origin;
    }
    return nullptr;
}

std::vector<Outcome> findings_of(const Scenario& scenario, const Observation& run,
                                 const Observation* baseline) {
    std::vector<Outcome> findings;
    if (!run.error.empty()) return findings;
    const Launch& program = run.program();
    const Launch* recovery = run.recovery();
    const auto stall = outcome_of_stall(scenario, run, baseline);
    const auto failed_recovery = outcome_of_recovery(scenario, run, baseline);
    const bool recovered = recovery != nullptr && !failed_recovery;
    const bool ended_well = !run.is_cut_short() && ends_well(scenario, program);
    const bool success = ended_well && (!scenario.is_server() ||
                                        (run.workload && run.workload->exit == sys::Exit{}));
    const bool whole = !run.check || run.check->passed;
    const bool is_destroyed =
        run.power_cut && run.power_cut->worst && run.power_cut->worst->destroyed;
    const bool consistent = (!run.invariant || run.invariant->passed) && !is_destroyed;
    const bool crashed = !run.is_cut_short() && program.exit && !ended_well &&
                         !claims_success(scenario, program) && !program.processes.empty() &&
                         origin_of_crash(program, program.processes.front()) != nullptr;
    const bool is_mended = recovered && whole && consistent;

    if (stall) findings.push_back(*stall);
    if (failed_recovery && failed_recovery != stall) findings.push_back(*failed_recovery);
    if (!consistent) findings.push_back(Outcome::broken_invariant);
    if (!whole && (recovery != nullptr ? recovered : success))
        findings.push_back(Outcome::silent_loss);
    if (crashed && !is_mended) findings.push_back(Outcome::crash);
    if ((!program.orphans.empty() && !run.is_cut_short()) ||
        (recovered && !recovery->orphans.empty()))
        findings.push_back(Outcome::orphans);
    if (!stall && !success && (is_mended || !crashed))
        findings.push_back(is_mended ? Outcome::recovered : Outcome::clean_failure);
    if (success && whole && !failed_recovery) findings.push_back(Outcome::survived);
    std::ranges::sort(findings);
    return findings;
}

bool survived(const Scenario& scenario, const Observation& run) {
    return findings_of(scenario, run, nullptr) == std::vector{Outcome::survived};
}

Judgement judge(const Scenario& scenario, const Observation& run, const Observation* baseline) {
    Judgement judgement{.findings = findings_of(scenario, run, baseline)};
    if (const auto outcome = judgement.outcome()) {
        std::tie(judgement.verdict, judgement.reason) =
            verdict_of(scenario, run, baseline, *outcome);
        judgement.signature = signature(scenario, run, *outcome);
        const bool is_stalled = outcome_of_stall(scenario, run, baseline) == outcome;
        if (!is_stalled && outcome_of_recovery(scenario, run, baseline) == outcome)
            judgement.subject = Phase::recover;
    }
    return judgement;
}

}  // namespace faultrun::judge
