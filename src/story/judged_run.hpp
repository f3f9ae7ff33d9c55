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

    const Launch& program() const { return run.program(); }
    /// The launch that a fault is for. Null if that is a recovery which was never started.
    const Launch* launch_of(std::size_t fault) const {
        return scenario.faults.at(fault).timing.during == Phase::run ? &program() : run.recovery();
    }
};

}  // namespace faultrun::story
