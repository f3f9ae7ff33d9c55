#include "explore/sweep/failure_classifier.hpp"

#include <algorithm>

#include "explore/reproduce/log.hpp"
#include "judge/signature.hpp"

namespace faultrun::explore {

namespace {

std::vector<Outputs> outputs_of(const Baseline& healthy) {
    std::vector<Outputs> all;
    for (const RanPtr& ran : healthy.runs) all.push_back(ran->outputs);
    return all;
}

std::string stderr_file(const Baseline& healthy) {
    return std::filesystem::path(healthy.scenario.stderr_file).lexically_normal();
}

}  // namespace

FailureClassifier::FailureClassifier(const Baseline& healthy, std::vector<Outcome> allowed)
    : healthy_(healthy),
      allowed_(std::move(allowed)),
      outputs_(outputs_of(healthy)),
      yardstick_(outputs_, stderr_file(healthy)) {}

void FailureClassifier::learn(const Outputs& outputs) {
    outputs_.push_back(outputs);
    yardstick_ = OutputBaseline(outputs_, stderr_file(healthy_));
}

std::optional<Failure> FailureClassifier::failure_of(const Ran& ran) const {
    Outcome outcome = *ran.judgement.outcome();
    std::optional<std::string> check;
    const bool claims_success = std::ranges::count(ran.judgement.findings, Outcome::survived) > 0;
    if (claims_success && outcome != Outcome::broken_invariant &&
        healthy_.scenario.expect.check.empty() && !ran.seen.program().injections.empty()) {
        check = yardstick_.check_for_loss(ran.outputs, circumstances(ran));
    }
    if (check) outcome = Outcome::silent_loss;
    const bool allowed = std::ranges::count(allowed_, outcome) > 0 &&
                         (outcome != Outcome::crash || names_its_cause(ran));
    if (allowed || outcome == Outcome::survived || outcome == Outcome::clean_failure)
        return std::nullopt;
    return Failure{outcome, judge::signature(ran.scenario, ran.seen, outcome), check.value_or("")};
}

OutputBaseline::Circumstances FailureClassifier::circumstances(const Ran& ran) const {
    OutputBaseline::Circumstances how;
    how.warned =
        ran.seen.program().error_lines.size() > healthy_.runs[0]->seen.program().error_lines.size();
    for (const model::Fault& fault : ran.scenario.faults) {
        const auto& streams = fault.selector.streams;
        if (streams == std::vector{model::Stream::err}) how.warned = true;
        if (streams == std::vector{model::Stream::out} &&
            std::holds_alternative<model::ReaderGone>(fault.effect)) {
            how.stdout_gone = true;
        }
    }
    return how;
}

bool names_its_cause(const Ran& ran) {
    if (!ran.is(Outcome::crash) || ran.seen.program().exceptions.empty()) return false;
    std::string said;
    for (const auto& raised : ran.seen.program().exceptions)
        said += raised.exception.type + ": " + raised.exception.message + '\n';
    const std::vector<int> named = read_log(said).errors;
    bool has_error = false;
    for (const model::Injection& injection : ran.seen.program().injections) {
        const int error = error_of(injection.result);
        if (std::ranges::count(named, error) > 0) return true;
        has_error = has_error || error != 0;
    }
    // A death or an early end has no errno to name, so any word of it will do.
    return !has_error && std::ranges::none_of(ran.scenario.faults, [](const auto& fault) {
        return std::holds_alternative<model::Short>(fault.effect);
    });
}

}  // namespace faultrun::explore
