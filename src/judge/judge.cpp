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

Outcome outcome_at_timeout(const Scenario& scenario, const Launch& launch,
                           const Observation* baseline) {
    if (launch.ending == Ending::deadlock) return Outcome::hang;
    const bool compared = baseline != nullptr && baseline->error.empty();
    // The time that faultrun took from the program is not the program's.
    const bool quick = compared && baseline->program().duration <= scenario.timeout / 2 &&
                       baseline->program().duration - baseline->program().overhead <=
                           (scenario.timeout - launch.overhead) / 2;
    if ((compared && !quick) || launch.activity.left_files) return Outcome::timeout;
    if (launch.activity.repeating) return Outcome::busy_loop;
    if (launch.activity.advancing) return Outcome::timeout;
    if (launch.activity.idle) return Outcome::hang;
    const bool spins = launch.activity.burning && !launch.activity.slowed && quick;
    return spins ? Outcome::busy_loop : Outcome::timeout;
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
    const bool ended = program.ending == Ending::exited;
    const bool success = claims_success(scenario, program);
    const bool whole = !run.check || run.check->passed;
    const bool crashed = ended && !success && !program.processes.empty() &&
                         origin_of_crash(program, program.processes.front()) != nullptr;
    if (!ended) findings.push_back(outcome_at_timeout(scenario, program, baseline));
    if (run.invariant && !run.invariant->passed) findings.push_back(Outcome::broken_invariant);
    if (success && !whole) findings.push_back(Outcome::silent_loss);
    if (crashed) findings.push_back(Outcome::crash);
    if (!program.orphans.empty()) findings.push_back(Outcome::orphans);
    if (ended && !success && !crashed) findings.push_back(Outcome::clean_failure);
    if (success && whole) findings.push_back(Outcome::survived);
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
    }
    return judgement;
}

}  // namespace faultrun::judge
