// What a run cost, and whether that matters.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "story/evidence.hpp"
#include "story/power_cut.hpp"
#include "story/sections.hpp"
#include "story/setbacks.hpp"
#include "sys/lookup.hpp"

namespace faultrun::story {

namespace {

using judge::Verdict;
using Lines = std::vector<std::string>;

constexpr std::size_t names_shown = 4;

std::string listed(Lines names) {
    if (names.size() <= names_shown) return fmt::format("{}", fmt::join(names, ", "));
    const std::size_t more = names.size() - names_shown;
    names.resize(names_shown);
    return fmt::format("{} and {} more", fmt::join(names, ", "), more);
}

// "thread 1:2 died and process 1.1 failed", or empty.
std::string losses(const Launch& launch) {
    Lines died;
    Lines failed;
    for (const Casualty& it : casualties(launch)) (it.died ? died : failed).push_back(it.name());
    Lines parts;
    if (!died.empty()) parts.push_back(listed(died) + " died");
    if (!failed.empty()) parts.push_back(listed(failed) + " failed");
    return fmt::format("{}", fmt::join(parts, " and "));
}

bool has_failed(const std::optional<CheckResult>& result) {
    return result && !result->passed;
}

std::string last_words(const CheckResult& result) {
    return result.said.empty() ? "" : ": " + result.said;
}

std::string failure(const char* name, const CheckResult& result, bool also_without_faults) {
    return fmt::format("the {} fails{}{}", name,
                       also_without_faults ? ", as it does without faults" : "",
                       last_words(result));
}

std::string of_check(const JudgedRun& judged, const CheckResult& check) {
    if (check.passed) {
        const std::string lost = losses(judged.program());
        const std::string prefix = lost.empty() ? "" : lost + ", but ";
        return prefix + (has_failed(judged.run.invariant)
                             ? "the check holds"
                             : "the results are whole: the check holds");
    }
    if (!has_finding(judged, Outcome::silent_loss))
        return "the check is due only after a success, and would not hold" + last_words(check);
    return failure("check", check,
                   judged.baseline != nullptr && has_failed(judged.baseline->check));
}

// Whose word the check is held against.
std::string claim(const JudgedRun& judged) {
    if (judged.run.recovery() != nullptr) return "the recovery claims success";
    return judged.scenario.is_server() ? "the server and its workload claim success"
                                       : "it claims success";
}

std::string of_hang(const JudgedRun& judged) {
    if (judged.program().ending == Ending::deadlock) return "no: the program can never end";
    if (judged.program().clock.reached_horizon) {
        return "no, unless it was meant to wait this long: a later `horizon` would tell";
    }
    if (has_stuck_workload(judged.run)) {
        return "no, unless the workload was meant to wait this long: a longer timeout would tell";
    }
    return "no, unless it was meant to wait this long: it was idle at the timeout, and a longer "
           "one would tell";
}

std::string of_failed_recovery(const Launch* recovery) {
    if (recovery != nullptr && recovery->clock.reached_horizon)
        return "no, unless the recovery was meant to wait this long: a later `horizon` would tell";
    return recovery != nullptr && recovery->ending == Ending::timeout
               ? "no, unless the recovery was meant to take this long: a longer timeout would tell"
               : "no: the recovery does not succeed";
}

std::string of_failed_serving(const JudgedRun& judged) {
    if (!judge::ends_well(judged.scenario, judged.program())) {
        return judged.program().stopped ? "only if nothing depends on how the server ends"
                                        : "only if something starts the server again";
    }
    return judged.program().stopped
               ? "if its clients can cope with a failure: the server stayed up until its `stop`"
               : "if its clients can cope with a failure: the server itself ended in success";
}

// Only the exit status is sure to reach the caller: a line on stderr may be about anything.
std::string of_clean_failure(const JudgedRun& judged, bool whole) {
    if (judged.run.is_cut_short()) return "if the work is done again: the cut leaves it unfinished";
    if (judged.scenario.is_server()) return of_failed_serving(judged);
    return fmt::format("{} its status shows a failure ({}){}",
                       whole ? "the results can be used, but" : "the work may be unfinished, and",
                       judged.program().exit.value_or(sys::Exit{}).describe(),
                       wrote_anything_new(judged) ? "" : ", with no new line seen on stderr");
}

std::string of_survival(const JudgedRun& judged, bool whole) {
    if (judged.judgement.verdict == Verdict::fail)
        return "no: " + claim(judged) + ", but the scenario expects something else";
    if (!judged.run.unimitated.empty())
        return "not known: the real event might have done more, as the note says";
    if (judged.judgement.verdict == Verdict::inconclusive)
        return "not known: it did not meet every fault";
    if (!whole) return "probably: " + claim(judged) + ", but no expect.check looked at its results";
    return judged.judgement.outcome() == Outcome::recovered
               ? "yes, this time, provided that something starts the recovery"
               : "yes, this time: it was harmless";
}

Lines of_results(const JudgedRun& judged) {
    const Observation& run = judged.run;
    Lines lines = cut_harm(judged);
    if (run.invariant && !run.invariant->passed) {
        lines.push_back(
            failure("invariant", *run.invariant,
                    judged.baseline != nullptr && has_failed(judged.baseline->invariant)));
    }
    for (const Launch& launch : run.launches) {
        if (launch.orphans.empty() || (run.is_cut_short() && &launch != run.recovery())) continue;
        lines.push_back(fmt::format(
            "still alive {} after the {}: process {}", duration_text(judged.scenario.expect.grace),
            &launch == run.recovery() ? "recovery" : "program", listed(launch.orphans)));
    }
    if (run.check) lines.push_back(of_check(judged, *run.check));
    if (lines.empty() && !shows_nothing(judged) && !run.power_cut) {
        const std::string lost = losses(judged.program());
        lines.push_back(fmt::format(
            "{}{}whether the results are whole is not known{}", lost, lost.empty() ? "" : "; ",
            judged.scenario.expect.check.empty() ? " without an expect.check"
                                                 : ": the check did not run to its end"));
    }
    return lines;
}

}  // namespace

Lines harm(const JudgedRun& judged) {
    Lines lines = setbacks(judged.scenario, judged.run, judged.judgement.findings);
    if (!lines.empty() && judged.run.recovery() != nullptr &&
        !has_failed_recovery(judged.scenario, judged.run))
        lines.emplace_back("the recovery claimed success");
    for (std::string& line : of_results(judged)) lines.push_back(std::move(line));
    return lines;
}

Lines can_it_be_ignored(const JudgedRun& judged) {
    if (shows_nothing(judged)) return {};
    const Observation& run = judged.run;
    const bool whole = run.check && run.check->passed;
    // A broken invariant is certain, whatever a longer timeout would show.
    const bool broken = has_failed(run.invariant) && judged.program().ending != Ending::deadlock;
    switch (broken ? Outcome::broken_invariant : *judged.judgement.outcome()) {
        case Outcome::hang: return {of_hang(judged)};
        case Outcome::busy_loop:
            return {
                "no, unless it was meant to go on this long: it was still at it at the timeout, "
                "and a longer one would tell"};
        case Outcome::timeout:
            if (judged.judgement.subject == Phase::recover)
                return {"not known: the recovery may only be slow"};
            if (judge::ends_within_outage(judged.scenario, run))
                return {"not known: real time ran out before the fault's end"};
            return {judged.program().stage == Stage::workload
                        ? "not known: the server or its workload may only be slow"
                        : "not known: the program may only be slow"};
        case Outcome::unrecoverable: return {of_failed_recovery(run.recovery())};
        case Outcome::broken_invariant: return {"no: it leaves behind what must never be left"};
        case Outcome::silent_loss:
            return {"no: " + claim(judged) + ", and results are missing or wrong"};
        case Outcome::crash:
            return {whole ? "the results can be used, but whoever runs the program sees a crash"
                          : "no: the program crashes"};
        case Outcome::orphans: return {"no: processes are left behind, with whatever they hold"};
        case Outcome::clean_failure: return {of_clean_failure(judged, whole)};
        case Outcome::recovered:
        case Outcome::survived: break;
    }
    return {of_survival(judged, whole)};
}

}  // namespace faultrun::story
