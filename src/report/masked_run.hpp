// A judged run with the secrets taken out of the user's text, before any report is made from it.
#pragma once

#include <optional>

#include "report/secrets.hpp"
#include "story/judged_run.hpp"

namespace faultrun::report {

/// The verdict, the findings and the signature stay as they were judged. So do the scenario's name,
/// its services' names and the folders of the scenario and the run, which commands and links are
/// made from.
class MaskedRun {
public:
    MaskedRun(const story::JudgedRun& judged, const Secrets& secrets);

    story::JudgedRun judged() const {
        return {scenario_, run_, baseline_ ? &*baseline_ : nullptr, judgement_};
    }

private:
    model::Scenario scenario_;
    model::Observation run_;
    std::optional<model::Observation> baseline_;
    judge::Judgement judgement_;
};

}  // namespace faultrun::report
