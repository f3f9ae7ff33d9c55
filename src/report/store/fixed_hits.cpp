#include "report/store/fixed_hits.hpp"

#include <algorithm>

namespace faultrun::report {

namespace {

using scenario::Pin;

// A name that the run without faults did not have is random, as a temporary file's is.
bool is_stable(const story::JudgedRun& judged, std::size_t fault, const std::string& path) {
    if (path.empty()) return false;
    if (judged.baseline == nullptr || judged.baseline->faults.empty()) return true;
    return std::ranges::binary_search(judged.baseline->faults.at(fault).paths, path);
}

scenario::FaultRewrite pin(const story::JudgedRun& judged, std::size_t index) {
    const model::Fault& fault = judged.scenario.faults[index];
    if (!fault.timing.probability || index >= judged.run.faults.size())
        return scenario::AsWritten{};
    const model::FaultRecord& record = judged.run.faults[index];
    // With too many hits to list, the seed must do.
    if (record.hits.size() < record.fired) return scenario::AsWritten{};
    if (record.hits.empty()) return scenario::Dropped{};

    std::vector<Pin> pins;
    for (const model::Hit& hit : record.hits) {
        Pin next{.nth = hit.nth};
        // For a mount or a disk, `path` says what fails and not only when.
        if (record.concurrent && !is_event(fault.effect) && is_stable(judged, index, hit.path)) {
            next = {.nth = hit.nth_on_path, .path = hit.path};
        }
        const auto before = std::ranges::find_if(pins, [&](const Pin& it) {
            return it.path == next.path && *it.nth + it.times == *next.nth;
        });
        if (before != pins.end()) {
            ++before->times;
        } else {
            pins.push_back(next);
        }
    }
    return pins;
}

}  // namespace

std::vector<scenario::FaultRewrite> pin_faults(const story::JudgedRun& judged) {
    std::vector<scenario::FaultRewrite> rewrites;
    for (std::size_t i = 0; i < judged.scenario.faults.size(); ++i)
        rewrites.push_back(pin(judged, i));
    return rewrites;
}

}  // namespace faultrun::report
