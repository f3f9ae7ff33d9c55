// Turns what chance chose into calls that a scenario names.

#include <algorithm>
#include <iterator>
#include <map>

#include "report/store/replay_inputs.hpp"
#include "scenario/write.hpp"

namespace faultrun::report {

namespace {

// A name that the run without faults did not have is random, as a temporary file's is.
bool is_stable(const story::JudgedRun& judged, std::size_t fault, const std::string& path) {
    if (path.empty()) return false;
    if (judged.baseline == nullptr || judged.baseline->faults.empty()) return true;
    return std::ranges::binary_search(judged.baseline->faults.at(fault).paths, path);
}

// Empty if there are too many hits to list, or if a list would show a secret.
std::optional<std::vector<Fault>> listed_hits(const story::JudgedRun& judged, std::size_t index,
                                              const Secrets& secrets) {
    if (index >= judged.run.faults.size()) return std::nullopt;
    const Fault& fault = judged.scenario.faults[index];
    const FaultRecord& record = judged.run.faults[index];
    if (record.hits.size() < record.fired) return std::nullopt;

    std::vector<Fault> faults;
    std::map<std::pair<std::string, std::uint64_t>, std::size_t> by_next_call;
    for (const Hit& hit : record.hits) {
        // For a mount or a disk, `path` says what fails and not only when.
        const bool by_file =
            record.concurrent && !is_event(fault.effect) && is_stable(judged, index, hit.path);
        const std::string path = by_file ? hit.path : "";
        const std::uint64_t nth = by_file ? hit.nth_on_path : hit.nth;
        if (secrets.hidden(path) != path) return std::nullopt;
        const std::size_t at = by_next_call.try_emplace({path, nth}, faults.size()).first->second;
        if (at == faults.size()) faults.push_back(scenario::pinned(fault, nth, 0, path));
        ++faults[at].timing.times;
        by_next_call.erase({path, nth});
        by_next_call.try_emplace({path, nth + 1}, at);
    }
    return faults;
}

}  // namespace

Scenario with_fixed_hits(const story::JudgedRun& judged, const Secrets& secrets) {
    Scenario fixed = judged.scenario;
    fixed.faults.clear();
    for (std::size_t i = 0; i < judged.scenario.faults.size(); ++i) {
        const Fault& fault = judged.scenario.faults[i];
        const auto hits = fault.timing.probability ? listed_hits(judged, i, secrets) : std::nullopt;
        if (fault.timing.probability && !hits) fixed.seed = judged.run.seed;
        std::ranges::copy(hits.value_or(std::vector{fault}), std::back_inserter(fixed.faults));
    }
    const auto& cut = judged.run.power_cut;
    for (Fault& fault : fixed.faults) {
        auto* power_loss = std::get_if<PowerLoss>(&fault.effect);
        if (power_loss != nullptr && cut && cut->worst) power_loss->state = cut->worst->pin;
    }
    return fixed;
}

}  // namespace faultrun::report
