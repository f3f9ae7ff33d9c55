#include "explore/sweep/failure_classifier.hpp"

#include <algorithm>

#include "explore/reproduce/log.hpp"
#include "judge/signature.hpp"

namespace faultrun::explore {

namespace {

std::vector<Outputs> outputs_of(const Baseline& baseline) {
    std::vector<Outputs> all;
    for (const RunPtr& run : baseline.runs) all.push_back(run->outputs);
    return all;
}

std::string stderr_file(const Baseline& baseline) {
    return std::filesystem::path(baseline.scenario.stderr_file).lexically_normal();
}

}  // namespace

FailureClassifier::FailureClassifier(const Baseline& baseline, std::vector<Outcome> allowed)
    : baseline_(baseline),
      allowed_(std::move(allowed)),
      outputs_(outputs_of(baseline)),
      output_baseline_(outputs_, stderr_file(baseline)) {}

void FailureClassifier::learn(const Outputs& outputs) {
    outputs_.push_back(outputs);
    output_baseline_ = OutputBaseline(outputs_, stderr_file(baseline_));
}

std::optional<Failure> FailureClassifier::failure_of(const FinishedRun& run) const {
    Outcome outcome = *run.judgement.outcome();
    std::optional<std::string> check;
    const bool claims_success = std::ranges::count(run.judgement.findings, Outcome::survived) > 0;
    if (claims_success && outcome != Outcome::broken_invariant &&
        baseline_.scenario.expect.check.empty() && !run.seen.program().injections.empty()) {
        check = output_baseline_.check_for_loss(run.outputs, circumstances(run));
    }
    if (check) outcome = Outcome::silent_loss;
    const bool allowed = std::ranges::count(allowed_, outcome) > 0 &&
                         (outcome != Outcome::crash || names_its_cause(run));
    if (allowed || outcome == Outcome::survived || outcome == Outcome::clean_failure)
        return std::nullopt;
    return Failure{outcome, judge::signature(run.scenario, run.seen, outcome), check.value_or("")};
}

OutputBaseline::Circumstances FailureClassifier::circumstances(const FinishedRun& run) const {
    OutputBaseline::Circumstances how;
    how.warned = run.seen.program().error_lines.size() >
                 baseline_.runs[0]->seen.program().error_lines.size();
    for (const model::Fault& fault : run.scenario.faults) {
        const auto& streams = fault.selector.streams;
        if (streams == std::vector{model::Stream::err}) how.warned = true;
        if (streams == std::vector{model::Stream::out} &&
            std::holds_alternative<model::ReaderGone>(fault.effect)) {
            how.stdout_gone = true;
        }
    }
    return how;
}

bool names_its_cause(const FinishedRun& run) {
    if (!run.is(Outcome::crash) || run.seen.program().exceptions.empty()) return false;
    std::string said;
    for (const auto& raised : run.seen.program().exceptions)
        said += raised.exception.type + ": " + raised.exception.message + '\n';
    const std::vector<int> named = read_log(said).errors;
    bool has_error = false;
    for (const model::Injection& injection : run.seen.program().injections) {
        const int error = error_of(injection.result);
        if (std::ranges::count(named, error) > 0) return true;
        has_error = has_error || error != 0;
    }
    // A death or an early end has no errno to name, so any word of it will do.
    return !has_error && std::ranges::none_of(run.scenario.faults, [](const auto& fault) {
        return std::holds_alternative<model::Short>(fault.effect);
    });
}

}  // namespace faultrun::explore
