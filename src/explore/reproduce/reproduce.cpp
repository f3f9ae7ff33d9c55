#include "explore/reproduce/reproduce.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstring>

#include "explore/baseline.hpp"
#include "explore/reproduce/errno_causes.hpp"
#include "explore/sites/runtime_files.hpp"
#include "run/observers/call_site_collector.hpp"
#include "sys/glob.hpp"
#include "sys/lookup.hpp"
#include "sys/names.hpp"
#include "sys/text.hpp"

namespace faultrun::explore {

namespace {

constexpr double exact_from = 0.9;
constexpr double near_from = 0.5;
// To call a message harmless takes more than the same errno.
constexpr double harmless_from = 0.75;
// In ranks.
constexpr double frames_weight = 100;
constexpr double path_weight = 40;
constexpr double at_once = -1000;
constexpr Duration least_timeout = std::chrono::seconds(10);

// How well a site fits the log's frames and paths.
double fit(const Clues& clues, const model::CallSite& site) {
    double shared = 0;
    for (const model::Frame& frame : site.stack.frames) {
        double best = 0;
        for (const LoggedFrame& logged : clues.frames) {
            if (logged.file != sys::base_name(frame.file)) continue;
            best = std::max(best, logged.line == frame.line           ? 1.0
                                  : logged.function == frame.function ? 0.5
                                                                      : 0.1);
        }
        shared += best;
    }
    const auto depth = std::min(site.stack.frames.size(), clues.frames.size());
    const bool named =
        !site.target.empty() && std::ranges::any_of(clues.paths, [&](const auto& path) {
            return sys::glob_matches(run::without_numbers(std::string(sys::base_name(site.target))),
                                     sys::base_name(path));
        });
    return (depth > 0 ? frames_weight * std::min(1.0, shared / static_cast<double>(depth)) : 0) +
           (named ? path_weight : 0);
}

Clues clues_of(const Ran& ran) {
    Clues clues = read_log(ran.errors());
    // It is a shell that writes "Killed", and there may be none in the run.
    for (const model::ProcessRecord& process : ran.seen.program().processes) {
        if (process.exit.signal != 0) clues.signals.push_back(process.exit.signal);
    }
    return clues;
}

// A regex for what the run has in common with the log.
std::vector<std::string> patterns_for(const Clues& clues, const Ran& ran) {
    std::vector<std::string> candidates;
    for (const int error : clues.errors) {
        candidates.emplace_back(std::strerror(error));
        candidates.push_back(sys::lower(std::strerror(error)));
        candidates.push_back(sys::errno_name(error));
    }
    candidates.insert(candidates.end(), clues.exceptions.rbegin(), clues.exceptions.rend());
    for (const std::string& message : clues.messages) {
        // Its longest stretch without a number, a time or a path.
        static const re2::RE2 plain("([A-Za-z][A-Za-z ,'-]{8,}[A-Za-z])", re2::RE2::Latin1);
        std::string longest;
        std::string stretch;
        for (re2::StringPiece rest(message); re2::RE2::FindAndConsume(&rest, plain, &stretch);) {
            if (stretch.size() > longest.size()) longest = stretch;
        }
        if (!longest.empty()) candidates.push_back(longest);
    }
    const std::string errors = ran.errors();
    for (const std::string& text : candidates) {
        if (errors.find(text) != std::string::npos)
            return {sys::replaced(re2::RE2::QuoteMeta(text), "\\ ", " ")};
    }
    return {};
}

class Search {
public:
    Search(TrialQueue& lab, const Clues& clues, const Baseline& healthy)
        : lab_(lab), clues_(clues), healthy_(healthy) {}

    Reproduction run(const Options& options) {
        for (const RanPtr& ran : healthy_.runs) {
            if (!ran->seen.error.empty() || likeness(clues_, clues_of(*ran)) < harmless_from)
                continue;
            confirm(*ran, ", without faults", "The error in the log shows with no fault at all.");
            lab_.work();
            if (result_.exact) return result_;
        }
        if (!result_.found) result_.unhealthy = healthy_.failed;
        if (healthy_.failed || lab_.is_closed()) return result_;

        const Map map(healthy_.runs[0]->survey, healthy_.runs[1]->survey);
        for (std::size_t site = 0; site < map.sites().size(); ++site) plan(map, site, options);
        lab_.work();
        return result_;
    }

private:
    void plan(const Map& map, std::size_t index, const Options& options) {
        const model::CallSite& site = map.sites()[index];
        const double fits = fit(clues_, site);
        const bool is_ours = options.everything || !is_housekeeping(site, healthy_.scenario);
        if (site.idle || (!is_ours && fits < frames_weight * exact_from)) return;
        const auto causes = causes_at(clues_, map, index, healthy_.scenario);
        for (const CandidateFault& cause : causes) {
            for (const Occurrence occurrence : map.occurrences(index)) {
                const double delay = occurrence == Occurrence::middle ? 0 : 6;
                ++result_.untested;
                ++result_.points;
                attempt(map, {index, cause, occurrence}, cause.rank + delay - fits,
                        healthy_.allowance());
            }
        }
    }

    void attempt(const Map& map, const Trial& trial, double rank, Duration timeout) {
        const auto make = [this, &map, trial, timeout] {
            return healthy_.with({trial.fault(map)}, timeout);
        };
        const auto done = [this, &map, trial, rank, timeout](const RanPtr& ran) {
            if (ran->is(Outcome::timeout) && timeout == healthy_.allowance())
                return attempt(map, trial, rank, timeout * 3);
            --result_.untested;
            if (!ran->all_fired() || ran->is(Outcome::timeout)) return;
            const double score = likeness(clues_, clues_of(*ran));
            if (score < near_from || score <= best_) return;
            const model::CallSite& site = map.sites()[trial.site];
            confirm(*ran, fmt::format(", {} at {}", trial.mishap.name, brief_text(site)),
                    fmt::format("Gives the error in the log: {} at {}.", trial.mishap.name,
                                place_text(site)));
        };
        lab_.add(rank, {make, {}, done});
    }

    void confirm(const Ran& first, const std::string& suffix, const std::string& description) {
        Scenario scenario = first.scenario;
        scenario.timeout = std::max(scenario.timeout, least_timeout);
        scenario.expect.outcomes = {*first.judgement.outcome()};
        scenario.expect.stderr_patterns = patterns_for(clues_, first);
        const auto done = [this](const RanPtr& ran) {
            if (ran->judgement.verdict != judge::Verdict::pass) return;
            const double score = likeness(clues_, clues_of(*ran));
            if (score < near_from || score <= best_) return;
            best_ = score;
            result_.found = ran;
            // One frame that differs makes another place, however many agree.
            result_.exact = clues_.frames.empty() ? score >= exact_from : score >= 1;
            if (result_.exact) lab_.stop();
        };
        lab_.add(at_once, {[=] { return fit_to_save(scenario, suffix, description); }, {}, done});
    }

    TrialQueue& lab_;
    const Clues& clues_;
    const Baseline& healthy_;
    Reproduction result_;
    double best_ = 0;
};

}  // namespace

Reproduction reproduce(TrialQueue& lab, const Clues& clues, const Scenario& scenario,
                       const Options& options) {
    const Baseline healthy = run_healthy(lab, scenario, options.budget, options.everything);
    return Search(lab, clues, healthy).run(options);
}

}  // namespace faultrun::explore
