// A judged run: what every report is made from.
#pragma once

#include "judge/judge.hpp"
#include "model/scenario.hpp"

namespace faultrun::story {

struct JudgedRun {
    const Scenario& scenario;
    const Observation& run;
    const Observation* baseline;
    const judge::Judgement& judgement;

    /// The launch that the outcome is about.
    const Launch& launch() const { return run.program(); }
};

}  // namespace faultrun::story
