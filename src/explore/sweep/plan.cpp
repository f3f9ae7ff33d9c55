#include "explore/sweep/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <set>

#include "explore/sites/housekeeping.hpp"
#include "judge/output_baseline.hpp"
#include "model/name_shapes.hpp"
#include "scenario/write.hpp"
#include "sys/lookup.hpp"

namespace faultrun::explore {

namespace {

// What a trial waits, in ranks, if it is the first only at its place or of its kind, or neither.
constexpr double new_place = 10;
constexpr double new_kind = 20;
constexpr double repetition = 45;
// Each further trial at one place waits longer, and so does each further place for one kind.
constexpr double deepening = 8;
constexpr double crowding = 2;
constexpr double shuffled_within = 4;
constexpr std::size_t places_sampled = 4;
// A lock that two threads happened to want at once is no place to come back to.
constexpr Duration real_wait = std::chrono::milliseconds(1);

double rank_of_site(const CallSite& site) {
    const bool is_scratch = site.kind == CallSite::Kind::file &&
                            (site.target.starts_with('/') || judge::is_cache(site.target));
    return (own_frame(site.stack) == nullptr ? 6 : 0) + (is_scratch ? 8 : site.replaces ? -6 : 0);
}

// The last write is the one that nobody checks. Elsewhere, most is under way in the middle.
double rank_of_call(const PlannedTrial& trial, const CallSite& site) {
    if (trial.occurrence == Occurrence::first) return site.count == 1 ? 2 : 9;
    const bool last_leads = site.kind == CallSite::Kind::file && site.changes && site.main_thread &&
                            trial.candidate.signal() == 0;
    return (trial.occurrence == Occurrence::last) == last_leads ? 0 : 5;
}

std::string line_of(const CallSite& site) {
    const Frame* frame = own_frame(site.stack);
    return frame != nullptr && frame->line > 0 ? fmt::format("{}:{}", frame->file, frame->line)
                                               : "";
}

// What one line does to one target. Each site that writes a file counts for itself.
std::string action_of(const CallSite& site, std::size_t index) {
    if (site.family == sys::Family::write && site.kind == CallSite::Kind::file)
        return std::to_string(index);
    return fmt::format("{} {} {} {} {} {}", line_of(site), site.process, site.program,
                       sys::family_name(site.family), site.stream, without_numbers(site.target));
}

void sort_by_rank(std::vector<PlannedTrial>& trials) {
    std::ranges::stable_sort(trials, {}, [](const PlannedTrial& it) { return it.candidate.rank; });
}

// Keeps a sampled candidate once for each action, and at the best few places of each program.
void thin_out(const SiteMap& map, std::vector<PlannedTrial>& trials) {
    std::map<std::string, std::map<std::string, std::size_t>> chosen;
    std::vector<PlannedTrial> kept;
    for (PlannedTrial& trial : trials) {
        const CallSite& site = map.sites()[trial.site];
        if (trial.candidate.is_sampled) {
            auto& sites = chosen[trial.candidate.name() + ' ' + site.process + site.program];
            const std::string action = action_of(site, trial.site);
            // The lines of the user's code are few, and each is worth its trial.
            if (sites.size() < places_sampled || !line_of(site).empty())
                sites.emplace(action, trial.site);
            const auto found = sites.find(action);
            if (found == sites.end() || found->second != trial.site) continue;
        }
        kept.push_back(std::move(trial));
    }
    trials = std::move(kept);
}

void put_breadth_first(const SiteMap& map, std::vector<PlannedTrial>& trials) {
    std::set<std::string> lines;
    std::map<std::string, int> actions;
    std::map<std::string, int> kinds;
    for (PlannedTrial& trial : trials) {
        const CallSite& site = map.sites()[trial.site];
        const std::string line = line_of(site);
        const int of_action = ++actions[action_of(site, trial.site)];
        double& rank = trial.candidate.rank;
        if (of_action > 1 && kinds.contains(trial.candidate.name())) {
            rank += repetition + deepening * std::log2(of_action - 1);
            continue;
        }
        rank += crowding * std::log2(++kinds[trial.candidate.name()]);
        if (of_action > 1) {
            rank += new_kind;
        } else if (!line.empty() && !lines.insert(line).second) {
            rank += new_place;
        }
    }
}

}  // namespace

Fault PlannedTrial::fault(const SiteMap& map) const {
    Fault made = scenario::explicit_fault(candidate.effect);
    made.selector.path = candidate.path;
    made.timing.duration = candidate.lasts;
    made.timing.times = candidate.times;
    map.aim(made, site, occurrence);
    return made;
}

std::vector<std::size_t> sites_worth_trying(const SiteMap& map, const Scenario& scenario,
                                            bool everything) {
    std::vector<std::size_t> places;
    for (std::size_t i = 0; i < map.sites().size(); ++i) {
        const CallSite& site = map.sites()[i];
        const bool by_chance =
            site.syscall == "futex" && (!map.is_steady(i) || site.waited < real_wait);
        if (site.idle || by_chance) continue;
        if (!everything && (is_housekeeping(map, i, scenario) || changes_original(site, scenario)))
            continue;
        if (!candidates_at(map, i, scenario).empty()) places.push_back(i);
    }
    return places;
}

std::vector<PlannedTrial> trials_of(const SiteMap& map, std::size_t site,
                                    const CandidateFault& candidate) {
    std::vector<Occurrence> calls = map.occurrences(site);
    // A site with one or two calls has no middle one, and its last stands in.
    const auto is_unwanted = [&, last = calls.back(), size = calls.size()](Occurrence it) {
        const bool stands_in =
            it == last &&
            (size == 1 || (size == 2 && sys::contains(candidate.at, Occurrence::middle)));
        return !candidate.at.empty() && !sys::contains(candidate.at, it) && !stands_in;
    };
    std::erase_if(calls, is_unwanted);
    std::vector<PlannedTrial> trials;
    for (const Occurrence occurrence : calls) {
        PlannedTrial& trial = trials.emplace_back(PlannedTrial{site, candidate, occurrence});
        trial.candidate.rank +=
            rank_of_site(map.sites()[site]) + rank_of_call(trial, map.sites()[site]);
    }
    return trials;
}

std::vector<PlannedTrial> plan_trials(const SiteMap& map, const std::vector<std::size_t>& places,
                                      const Scenario& scenario, const PlanOptions& options) {
    // Busy places first: a real event is likeliest to strike there.
    std::vector<std::size_t> by_weight = places;
    std::ranges::stable_sort(by_weight, std::greater{},
                             [&](std::size_t site) { return map.sites()[site].count; });
    std::vector<PlannedTrial> trials;
    for (const std::size_t site : by_weight) {
        for (const CandidateFault& candidate : candidates_at(map, site, scenario)) {
            if (options.allows(map.sites()[site], candidate))
                std::ranges::move(trials_of(map, site, candidate), std::back_inserter(trials));
        }
    }
    sort_by_rank(trials);
    if (!options.everything) thin_out(map, trials);
    put_breadth_first(map, trials);
    std::mt19937_64 random(options.seed.value_or(0));
    for (PlannedTrial& trial : trials) {
        if (options.seed)
            trial.candidate.rank += shuffled_within * static_cast<double>(random() >> 11) * 0x1p-53;
    }
    sort_by_rank(trials);
    return trials;
}

}  // namespace faultrun::explore
