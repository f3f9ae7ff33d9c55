#include "report/merge/state_shares.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "judge/power_cut.hpp"
#include "story/power_cut.hpp"

namespace faultrun::report {

namespace {

std::pair<int, int> rank_of_share(const Run& run) {
    const auto* name = std::ranges::find(outcome_names, run.outcome);
    return {judge::rank_among_states(static_cast<Outcome>(name - outcome_names.begin())),
            -static_cast<int>(run.verdict)};
}

}  // namespace

std::vector<Part> with_shares_joined(std::vector<Part> parts) {
    std::map<std::tuple<std::string, std::string, std::string>, std::vector<Run*>> sets;
    for (Part& part : parts) {
        const std::string work = part.partitions().empty() ? "" : part.partitions().front().work;
        for (Run& run : part.summary.runs) {
            if (run.states && !run.states->share.empty())
                sets[{work, run.name, folder_name(run.report)}].push_back(&run);
        }
    }
    std::set<const Run*> dropped;
    for (const auto& [key, runs] : sets) {
        Run& worst =
            **std::ranges::min_element(runs, {}, [](const Run* it) { return rank_of_share(*it); });
        StateCounts& sum = worst.states.value();
        for (const Run* other : runs) {
            if (other == &worst) continue;
            sum.tried += other->states->tried;
            sum.failed += other->states->failed;
            sum.untested += other->states->untested;
            dropped.insert(other);
        }
        worst.headline = sum.share + ' ' + story::states_text(sum.tried, sum.failed, sum.untested);
    }
    for (Part& part : parts) {
        std::vector<Run> kept;
        for (Run& run : part.summary.runs) {
            if (!dropped.contains(&run)) kept.push_back(std::move(run));
        }
        part.summary.runs = std::move(kept);
    }
    return parts;
}

}  // namespace faultrun::report
