// A judged run with the secrets taken out of the user's text, before any report is made from it.
#pragma once

#include <optional>

#include "report/finished.hpp"
#include "report/secrets.hpp"

namespace faultrun::report {

/// The verdict, the findings and the signature stay as they were judged. So do the scenario's name
/// and the folders of the scenario and the run, which commands and links are made from.
class MaskedRun {
public:
    MaskedRun(const Finished& finished, const Secrets& secrets);

    Finished finished() const {
        return {scenario_, run_, baseline_ ? &*baseline_ : nullptr, judgement_};
    }

private:
    scenario::Scenario scenario_;
    judge::Observation run_;
    std::optional<judge::Observation> baseline_;
    judge::Judgement judgement_;
};

}  // namespace faultrun::report
