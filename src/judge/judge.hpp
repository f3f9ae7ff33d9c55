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

struct Judgement {
    Verdict verdict = Verdict::error;
    std::vector<model::Outcome> findings;  ///< Empty if the run could not be made.
    std::string reason;                    ///< Why the verdict is not `pass`.
    std::string signature;

    std::optional<model::Outcome> outcome() const {
        return findings.empty() ? std::nullopt : std::optional(findings.front());
    }
};

/// `baseline` is the same scenario's run without faults, if there was one.
std::vector<model::Outcome> findings_of(const model::Scenario& scenario, const Observation& run,
                                        const Observation* baseline);
bool survived(const model::Scenario& scenario, const Observation& run);
Judgement judge(const model::Scenario& scenario, const Observation& run,
                const Observation* baseline);

/// The process whose crash `process` is or passes on, if any.
const ProcessRecord* origin_of_crash(const Observation& run, const ProcessRecord& process);
/// The last exception that a process printed and did not get past, if any.
const RaisedException* last_exception(const Observation& run, const std::string& lineage);

}  // namespace faultrun::judge
