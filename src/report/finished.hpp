// A judged run: what every report is made from.
#pragma once

#include "judge/judge.hpp"
#include "scenario/scenario.hpp"

namespace faultrun::report {

struct Finished {
    const scenario::Scenario& scenario;
    const judge::Observation& run;
    const judge::Observation* baseline;
    const judge::Judgement& judgement;
};

}  // namespace faultrun::report
