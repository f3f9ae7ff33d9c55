// A judged run: what every report is made from.
#pragma once

#include "judge/judge.hpp"
#include "model/scenario.hpp"

namespace faultrun::story {

struct JudgedRun {
    const model::Scenario& scenario;
    const model::Observation& run;
    const model::Observation* baseline;
    const judge::Judgement& judgement;
};

}  // namespace faultrun::story
