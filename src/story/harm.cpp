#include "story/harm.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "story/evidence.hpp"
#include "story/stderr.hpp"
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
std::string losses(const Observation& run) {
    Lines died;
    Lines failed;
    for (const Casualty& it : casualties(run)) (it.died ? died : failed).push_back(it.name());
    Lines parts;
    if (!died.empty()) parts.push_back(listed(died) + " died");
    if (!failed.empty()) parts.push_back(listed(failed) + " failed");
    return fmt::format("{}", fmt::join(parts, " and "));
}

bool has_failed(const std::optional<model::CheckResult>& result) {
    return result && !result->passed;
}

std::string last_words(const model::CheckResult& result) {
    return result.said.empty() ? "" : ": " + result.said;
}

std::string failure(const char* name, const model::CheckResult& result, bool also_without_faults) {
    return fmt::format("the {} fails{}{}", name,
                       also_without_faults ? ", as it does without faults" : "",
                       last_words(result));
}

std::string of_check(const JudgedRun& finished, const model::CheckResult& check) {
    if (check.passed) {
        const std::string lost = losses(finished.run);
        const std::string prefix = lost.empty() ? "" : lost + ", but ";
        return prefix + (has_failed(finished.run.invariant)
                             ? "the check holds"
                             : "the results are whole: the check holds");
    }
    if (!sys::contains(finished.judgement.findings, Outcome::silent_loss))
        return "the check is due only after a success, and would not hold" + last_words(check);
    return failure("check", check,
                   finished.baseline != nullptr && has_failed(finished.baseline->check));
}

// Only the exit status is sure to reach the caller: a line on stderr may be about anything.
std::string of_clean_failure(const JudgedRun& finished, bool whole) {
    return fmt::format("{} its status shows a failure ({}){}",
                       whole ? "the results can be used, but" : "the work may be unfinished, and",
                       finished.run.exit.value_or(sys::Exit{}).describe(),
                       wrote_anything_new(finished) ? "" : ", with no new line seen on stderr");
}

std::string of_survival(const JudgedRun& finished, bool whole) {
    if (finished.judgement.verdict == Verdict::fail)
        return "no: it claims success, but the scenario expects something else";
    if (!finished.run.unimitated.empty())
        return "not known: the real event might have done more, as the note says";
    if (finished.judgement.verdict == Verdict::inconclusive)
        return "not known: it did not meet every fault";
    return whole ? "yes, this time: it was harmless"
                 : "probably: it claims success, but no expect.check looked at its results";
}

}  // namespace

Lines harm(const JudgedRun& finished) {
    const Observation& run = finished.run;
    Lines lines;
    if (run.invariant && !run.invariant->passed) {
        lines.push_back(
            failure("invariant", *run.invariant,
                    finished.baseline != nullptr && has_failed(finished.baseline->invariant)));
    }
    if (!run.orphans.empty()) {
        lines.push_back(fmt::format("still alive {} after the program: process {}",
                                    duration_text(finished.scenario.expect.grace),
                                    listed(run.orphans)));
    }
    if (run.check) lines.push_back(of_check(finished, *run.check));
    if (lines.empty() && !shows_nothing(finished)) {
        const std::string lost = losses(run);
        lines.push_back((lost.empty() ? "" : lost + "; ") +
                        "whether the results are whole is not known without an expect.check");
    }
    return lines;
}

Lines can_it_be_ignored(const JudgedRun& finished) {
    if (shows_nothing(finished)) return {};
    const Observation& run = finished.run;
    const bool whole = run.check && run.check->passed;
    // A broken invariant is certain, whatever a longer timeout would show.
    const bool broken = has_failed(run.invariant) && run.ending != model::Ending::deadlock;
    switch (broken ? Outcome::broken_invariant : *finished.judgement.outcome()) {
        case Outcome::hang:
            return {run.ending == model::Ending::deadlock
                        ? "no: the program can never end"
                        : "no, unless it was meant to wait this long: it was idle at the timeout, "
                          "and a longer one would tell"};
        case Outcome::busy_loop:
            return {
                "no, unless it was meant to go on this long: it was still at it at the timeout, "
                "and a longer one would tell"};
        case Outcome::timeout: return {"not known: the program may only be slow"};
        case Outcome::broken_invariant: return {"no: it leaves behind what must never be left"};
        case Outcome::silent_loss:
            return {"no: it claims success, and results are missing or wrong"};
        case Outcome::crash:
            return {whole ? "the results can be used, but whoever runs the program sees a crash"
                          : "no: the program crashes"};
        case Outcome::orphans: return {"no: processes are left behind, with whatever they hold"};
        case Outcome::clean_failure: return {of_clean_failure(finished, whole)};
        case Outcome::survived: break;
    }
    return {of_survival(finished, whole)};
}

}  // namespace faultrun::story
