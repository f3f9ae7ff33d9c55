// The verdict on an exploration, whether one machine made it or several did.
#pragma once

#include <algorithm>
#include <array>

#include "judge/judge.hpp"

namespace faultrun::judge {

/// What came of one planned fault. Only a `judged` trial has an outcome.
enum class TrialState : std::uint8_t { untested, not_reached, unconfirmed, error, judged };

/// How summary.json spells the states. It gives the outcome of a judged trial instead.
inline constexpr std::array<std::string_view, 4> trial_state_names{"untested", "not-reached",
                                                                   "unconfirmed", "error"};
inline TrialState trial_state(std::string_view name) {
    return static_cast<TrialState>(std::ranges::find(trial_state_names, name) -
                                   trial_state_names.begin());
}

/// The trials of one program.
struct Coverage {
    std::size_t planned = 0;
    std::size_t tried = 0;
    std::size_t unsettled = 0;  ///< Failures that no second run confirmed or dismissed.

    void add(TrialState state, bool suspected) {
        ++planned;
        if (state == TrialState::judged || state == TrialState::unconfirmed) ++tried;
        if (state == TrialState::unconfirmed || suspected) ++unsettled;
    }
    bool is_inconclusive() const { return tried == 0 || unsettled > 0; }
};

/// explore reports a run with faults only if it failed, and one without only if the program could
/// not be explored. The run's own expectation plays no part.
inline Verdict verdict_in_exploration(Verdict own, bool has_faults) {
    if (own == Verdict::error) return own;
    return has_faults ? Verdict::fail : Verdict::inconclusive;
}

/// `worst` is that of the reported runs. A confirmed failure outranks a trial that was not made.
inline Verdict exploration_verdict(Verdict worst, bool has_unmade_trial, bool has_doubts) {
    if (has_unmade_trial && worst != Verdict::fail) return Verdict::error;
    return has_doubts ? std::max(worst, Verdict::inconclusive) : worst;
}

}  // namespace faultrun::judge
