#include "judge/judge.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <functional>

#include "judge/signature.hpp"
#include "sys/lookup.hpp"

namespace faultrun::judge {

namespace {

using sys::contains;

bool claims_success(const Scenario& scenario, const Observation& run) {
    return run.exit && run.exit->signal == 0 && contains(scenario.success, run.exit->code);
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

Outcome outcome_at_timeout(const Scenario& scenario, const Observation& run,
                           const Observation* baseline) {
    if (run.ending == Ending::deadlock) return Outcome::hang;
    const bool compared = baseline != nullptr && baseline->error.empty();
    // The time that faultrun took from the program is not the program's.
    const bool quick =
        compared && baseline->duration <= scenario.timeout / 2 &&
        baseline->duration - baseline->overhead <= (scenario.timeout - run.overhead) / 2;
    if ((compared && !quick) || run.activity.left_files) return Outcome::timeout;
    if (!run.activity.repeating.empty()) return Outcome::busy_loop;
    if (run.activity.advancing) return Outcome::timeout;
    if (run.activity.idle) return Outcome::hang;
    const bool spins = run.activity.burning && !run.activity.slowed && quick;
    return spins ? Outcome::busy_loop : Outcome::timeout;
}

template <class List, class Name>
std::string alternatives(const List& list, const Name& name) {
    std::vector<std::string> names;
    names.reserve(list.size());
    for (const auto& item : list) names.emplace_back(name(item));
    return fmt::format("{}", fmt::join(names, " or "));
}

std::string unmet_expectation(const model::Expectation& expect, const Observation& run,
                              Outcome outcome) {
    if (!contains(expect.outcomes, outcome)) {
        return "expected " + alternatives(expect.outcomes, model::outcome_name);
    }
    if (!expect.exits.empty() && !(run.exit && contains(expect.exits, *run.exit))) {
        return fmt::format("{}, expected {}", run.exit ? run.exit->describe() : "no exit",
                           alternatives(expect.exits, std::mem_fn(&sys::Exit::describe)));
    }
    if (!run.missing_in_stdout.empty()) {
        return fmt::format("but stdout has no '{}'", run.missing_in_stdout[0]);
    }
    if (!run.missing_in_stderr.empty()) {
        return fmt::format("but stderr has no '{}'", run.missing_in_stderr[0]);
    }
    return "";
}

std::pair<Verdict, std::string> verdict_of(const Scenario& scenario, const Observation& run,
                                           const Observation* baseline, Outcome outcome) {
    const auto unfired = std::ranges::count(run.faults, false, &FaultRecord::took_effect);
    if (outcome == Outcome::timeout) return {Verdict::inconclusive, "and it may only be slow"};
    if (unfired > 0 && unfired == std::ssize(run.faults)) {
        return {Verdict::inconclusive, "but no fault fired"};
    }
    if (baseline != nullptr && !survived(scenario, *baseline)) {
        return {Verdict::inconclusive, "but it does not survive without faults either"};
    }
    if (std::string unmet = unmet_expectation(scenario.expect, run, outcome); !unmet.empty()) {
        return {Verdict::fail, unmet};
    }
    if (unfired > 0) return {Verdict::inconclusive, "but a fault never fired"};
    if (!run.unimitated.empty()) {
        return {Verdict::inconclusive, "but a fault could not be imitated in full"};
    }
    return {Verdict::pass, ""};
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

const RaisedException* last_exception(const Observation& run, const std::string& lineage) {
    const auto process = std::ranges::find(run.processes, lineage, &ProcessRecord::lineage);
    const sys::Exit exit = process != run.processes.end() ? process->exit : sys::Exit{};
    const auto found = std::find_if(
        run.exceptions.rbegin(), run.exceptions.rend(),
        [&](const auto& it) { return process_of(it.thread) == lineage && !is_got_past(it, exit); });
    return found == run.exceptions.rend() ? nullptr : &*found;
}

const ProcessRecord* origin_of_crash(const Observation& run, const ProcessRecord& process) {
    if (!process.ended || process.exit == sys::Exit{}) return nullptr;
    if (process.exit.signal != 0) {
        return contains(run.fault_signals, process.exit.signal) ? nullptr : &process;
    }
    if (const RaisedException* raised = last_exception(run, process.lineage)) {
        const Exception& exception = raised->exception;
        const int signal = exception.type == "KeyboardInterrupt" ? SIGINT : exception.signal;
        if (!contains(run.fault_signals, signal)) return &process;
    }
    for (const ProcessRecord& child : run.processes) {
        // A shell passes on a signal as 128 plus its number, and Python as its negative.
        const int code = process.exit.code;
        const bool passed_on = child.exit.signal == 0 ? code == child.exit.code
                                                      : code == 128 + child.exit.signal ||
                                                            code == 256 - child.exit.signal;
        if (!passed_on || !is_child_of(child, process)) continue;
        if (const ProcessRecord* origin = origin_of_crash(run, child)) return origin;
    }
    return nullptr;
}

std::vector<Outcome> findings_of(const Scenario& scenario, const Observation& run,
                                 const Observation* baseline) {
    std::vector<Outcome> findings;
    if (!run.error.empty()) return findings;
    const bool ended = run.ending == Ending::exited;
    const bool success = claims_success(scenario, run);
    const bool whole = !run.check || run.check->passed;
    const bool crashed = ended && !success && !run.processes.empty() &&
                         origin_of_crash(run, run.processes.front()) != nullptr;
    if (!ended) findings.push_back(outcome_at_timeout(scenario, run, baseline));
    if (run.invariant && !run.invariant->passed) findings.push_back(Outcome::broken_invariant);
    if (success && !whole) findings.push_back(Outcome::silent_loss);
    if (crashed) findings.push_back(Outcome::crash);
    if (!run.orphans.empty()) findings.push_back(Outcome::orphans);
    if (ended && !success && !crashed) findings.push_back(Outcome::clean_failure);
    if (success && whole) findings.push_back(Outcome::survived);
    return findings;
}

bool survived(const Scenario& scenario, const Observation& run) {
    return findings_of(scenario, run, nullptr) == std::vector{Outcome::survived};
}

Judgement judge(const Scenario& scenario, const Observation& run, const Observation* baseline) {
    Judgement judgement{.findings = findings_of(scenario, run, baseline), .reason = run.error};
    if (const auto outcome = judgement.outcome()) {
        std::tie(judgement.verdict, judgement.reason) =
            verdict_of(scenario, run, baseline, *outcome);
        judgement.signature = signature(scenario, run, *outcome);
    }
    return judgement;
}

}  // namespace faultrun::judge
