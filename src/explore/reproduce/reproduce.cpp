#include "explore/reproduce/reproduce.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cstring>

#include "explore/baseline.hpp"
#include "explore/reproduce/errno_causes.hpp"
#include "explore/sites/housekeeping.hpp"
#include "model/name_shapes.hpp"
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
            return sys::glob_matches(without_numbers(std::string(sys::base_name(site.target))),
                                     sys::base_name(path));
        });
    return (depth > 0 ? frames_weight * std::min(1.0, shared / static_cast<double>(depth)) : 0) +
           (named ? path_weight : 0);
}

Clues clues_of(const FinishedRun& run) {
    Clues clues = read_log(run.errors());
    // It is a shell that writes "Killed", and there may be none in the run.
    for (const model::ProcessRecord& process : run.seen.program().processes) {
        if (process.exit.signal != 0) clues.signals.push_back(process.exit.signal);
    }
    return clues;
}

// A regex for what the run has in common with the log.
std::vector<std::string> patterns_for(const Clues& clues, const FinishedRun& run) {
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
    // `expect.stderr` is about the program alone.
    std::string errors = run.errors();
    errors.resize(errors.size() - run.seen.recovery_printed.err.size());
    for (const std::string& text : candidates) {
        if (errors.find(text) != std::string::npos)
            return {sys::replaced(re2::RE2::QuoteMeta(text), "\\ ", " ")};
    }
    return {};
}

class Search {
public:
    Search(TrialQueue& queue, const Clues& clues, const Baseline& baseline)
        : queue_(queue), clues_(clues), baseline_(baseline) {}

    Reproduction run(const Options& options) {
        for (const RunPtr& run : baseline_.runs) {
            if (!run->seen.error.empty() || likeness(clues_, clues_of(*run)) < harmless_from)
                continue;
            confirm(*run, story::no_fault_caption);
            queue_.work();
            if (result_.exact) return result_;
        }
        if (!result_.found) result_.failed_baseline = baseline_.failed;
        if (baseline_.failed || queue_.is_closed()) return result_;

        const SiteMap map(baseline_.runs[0]->call_sites, baseline_.runs[1]->call_sites);
        for (std::size_t site = 0; site < map.sites().size(); ++site) plan(map, site, options);
        queue_.work();
        return result_;
    }

private:
    void plan(const SiteMap& map, std::size_t index, const Options& options) {
        const model::CallSite& site = map.sites()[index];
        const double fits = fit(clues_, site);
        const bool is_ours = options.everything || !is_housekeeping(map, index, baseline_.scenario);
        if (site.idle || (!is_ours && fits < frames_weight * exact_from)) return;
        const auto causes = causes_at(clues_, map, index, baseline_.scenario);
        for (const CandidateFault& cause : causes) {
            for (const Occurrence occurrence : map.occurrences(index)) {
                const double delay = occurrence == Occurrence::middle ? 0 : 6;
                ++result_.untested;
                ++result_.points;
                attempt(map, {index, cause, occurrence}, cause.rank + delay - fits,
                        baseline_.allowance());
            }
        }
    }

    void attempt(const SiteMap& map, const PlannedTrial& trial, double rank, Duration timeout) {
        const auto make = [this, &map, trial, timeout](Probe&) {
            return baseline_.with({trial.fault(map)}, timeout);
        };
        const auto done = [this, &map, trial, rank, timeout](const RunPtr& run) {
            if (run->is(Outcome::timeout) && timeout == baseline_.allowance())
                return attempt(map, trial, rank, timeout * 3);
            --result_.untested;
            if (!run->all_fired() || run->is(Outcome::timeout)) return;
            const double score = likeness(clues_, clues_of(*run));
            if (score < near_from || score <= best_) return;
            confirm(*run,
                    story::reproduction_caption(trial.candidate.name(), map.sites()[trial.site]));
        };
        queue_.add(rank, {make, {}, done});
    }

    void confirm(const FinishedRun& first, const story::Caption& caption) {
        Scenario scenario = first.scenario;
        scenario.timeout = std::max(scenario.timeout, least_timeout);
        scenario.expect.outcomes = {*first.judgement.outcome()};
        scenario.expect.stderr_patterns = patterns_for(clues_, first);
        const auto done = [this](const RunPtr& run) {
            if (run->judgement.verdict != judge::Verdict::pass) return;
            const double score = likeness(clues_, clues_of(*run));
            if (score < near_from || score <= best_) return;
            best_ = score;
            result_.found = run;
            // One frame that differs makes another place, however many agree.
            result_.exact = clues_.frames.empty() ? score >= exact_from : score >= 1;
            if (result_.exact) queue_.stop();
        };
        queue_.add(at_once, {[=](Probe&) { return for_saving(scenario, caption); }, {}, done});
    }

    TrialQueue& queue_;
    const Clues& clues_;
    const Baseline& baseline_;
    Reproduction result_;
    double best_ = 0;
};

}  // namespace

Reproduction reproduce(TrialQueue& queue, const Clues& clues, const Scenario& scenario,
                       const Options& options) {
    const Baseline baseline = run_baseline(queue, scenario, options.budget, options.everything);
    return Search(queue, clues, baseline).run(options);
}

}  // namespace faultrun::explore
