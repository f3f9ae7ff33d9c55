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

constexpr double near_from = 0.5;
// A message that comes by itself may not come in every run.
constexpr std::size_t healthy_runs = 8;
constexpr int confirming_runs = 3;
// Further faults at the place of the error, which may show more of its harm.
constexpr int runs_for_harm = 5;
// In ranks.
constexpr double frames_weight = 100;
constexpr double path_weight = 40;
constexpr double call_weight = 25;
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
           (named ? path_weight : 0) + (site.family == clues.call ? call_weight : 0) +
           (clues.on_socket && site.kind == CallSite::Kind::socket ? call_weight : 0);
}

Clues clues_of(const FinishedRun& run) {
    // A log is often all that the terminal showed.
    Clues clues = read_log(run.printed(Stream::out) + '\n' + run.errors());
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
    const std::string errors = run.printed(Stream::err);
    for (const std::string& text : candidates) {
        if (errors.find(text) != std::string::npos)
            return {sys::replaced(re2::RE2::QuoteMeta(text), "\\ ", " ")};
    }
    return {};
}

class Search {
public:
    Search(TrialQueue& queue, const Clues& clues, const Baseline& baseline, const Options& options)
        : queue_(queue), clues_(clues), baseline_(baseline), options_(options) {}

    Reproduction run(Time start) {
        if (shows_without_faults(start)) return result_;
        result_.failed_baseline = baseline_.failed;
        if (baseline_.failed || queue_.is_closed()) return result_;

        const SiteMap map(baseline_.runs[0]->call_sites, baseline_.runs[1]->call_sites);
        for (std::size_t site = 0; site < map.sites().size(); ++site) plan(map, site);
        queue_.work();
        if (!result_.found && nearest_) {
            confirm(nearest_, nearest_caption_, mismatch(*nearest_));
            queue_.work();
        }
        return result_;
    }

private:
    Mismatch mismatch(const FinishedRun& run) const {
        if (!run.seen.error.empty()) return Mismatch::error;
        return mismatch_of(clues_, clues_of(run),
                           run.is(Outcome::hang) || run.is(Outcome::busy_loop));
    }

    bool shows_without_faults(Time start) {
        RunPtr shown;
        const auto look = [&](const RunPtr& run) {
            if (!shown && mismatch(*run) == Mismatch::none) shown = run;
            if (classifier_ && run->is(Outcome::survived)) classifier_->learn(run->outputs);
        };
        std::ranges::for_each(baseline_.runs, look);
        const bool is_healthy = !baseline_.failed && !baseline_.runs.empty();
        if (is_healthy) classifier_.emplace(baseline_.classifier({}));
        const auto is_wanted = [&] {
            return !shown && Clock::now() + baseline_.longest() < start + options_.budget / 6;
        };
        for (std::size_t i = baseline_.runs.size(); is_healthy && i < healthy_runs; ++i) {
            queue_.add(0, {.make = [this](Probe&) { return baseline_.scenario; },
                           .probe = {.outputs = true},
                           .done = look,
                           .is_wanted = is_wanted});
        }
        queue_.work();
        if (!shown) return false;
        confirm(shown, story::no_fault_caption, Mismatch::none);
        queue_.work();
        // One run is proof enough that no fault is needed.
        if (!result_.found) result_ = {shown, Mismatch::none};
        return true;
    }

    void plan(const SiteMap& map, std::size_t index) {
        const model::CallSite& site = map.sites()[index];
        const double fits = fit(clues_, site);
        const bool is_ours =
            options_.everything || !is_housekeeping(map, index, baseline_.scenario);
        if (site.idle || (!is_ours && fits < frames_weight)) return;
        if (!options_.everything && changes_original(site, baseline_.scenario)) return;
        for (const CandidateFault& cause : causes_at(clues_, map, index, baseline_.scenario)) {
            if (!options_.allows(site, cause)) continue;
            for (PlannedTrial& trial : trials_of(map, index, cause)) {
                ++result_.untested;
                ++result_.points;
                trial.candidate.rank -= fits;
                attempt(map, trial, baseline_.allowance());
            }
        }
    }

    void attempt(const SiteMap& map, const PlannedTrial& trial, Duration timeout) {
        const auto make = [this, &map, trial, timeout](Probe&) {
            const Fault fault = trial.fault(map);
            return baseline_.with({fault}, timeout + time_taken_by({fault}));
        };
        const auto done = [this, &map, trial, timeout](const RunPtr& run) {
            if (run->is(Outcome::timeout) && timeout == baseline_.allowance())
                return attempt(map, trial, timeout * 3);
            --result_.untested;
            if (run->all_fired() && !run->is(Outcome::timeout))
                consider(
                    run, trial.site,
                    story::reproduction_caption(trial.candidate.name(), map.sites()[trial.site]));
        };
        const auto is_wanted = [this, site = trial.site] {
            return !result_.found || (site == site_ && further_runs_++ < runs_for_harm);
        };
        queue_.add(trial.candidate.rank, {.make = make,
                                          .probe = {.outputs = true, .needs_fault = true},
                                          .done = done,
                                          .is_wanted = is_wanted});
    }

    // Lower is worse. A loss shows only in a comparison with the runs without faults.
    Outcome harm_of(const FinishedRun& run) const {
        const auto failure = classifier_ && !run.scenario.faults.empty()
                                 ? classifier_->failure_of(run)
                                 : std::nullopt;
        return failure ? failure->outcome : *run.judgement.outcome();
    }

    void consider(const RunPtr& run, std::size_t site, const story::Caption& caption) {
        const Mismatch differs = mismatch(*run);
        if (differs == Mismatch::none) {
            if (result_.found && harm_of(*run) >= harm_of(*result_.found)) return;
            site_ = site;
            return confirm(run, caption, differs);
        }
        const std::pair nearness(differs, likeness(clues_, clues_of(*run)));
        if (nearness.second < near_from || (nearest_ && nearness <= nearness_)) return;
        nearest_ = run;
        nearest_caption_ = caption;
        nearness_ = nearness;
    }

    void confirm(const RunPtr& first, const story::Caption& caption, Mismatch differs,
                 int attempts = 1) {
        Scenario scenario = first->scenario;
        scenario.timeout = std::max(scenario.timeout, least_timeout);
        scenario.expect.outcomes = {harm_of(*first)};
        if (harm_of(*first) != first->judgement.outcome())
            scenario.expect.check = classifier_->failure_of(*first)->check;
        scenario.expect.stderr_patterns = patterns_for(clues_, *first);
        const auto done = [=, this](const RunPtr& run) {
            const bool is_same = mismatch(*run) == differs;
            if (is_same && run->judgement.verdict == judge::Verdict::pass)
                return keep(run, differs);
            // With more time, a run that seemed stuck may end in another way.
            const bool has_ended = is_same && first->is_stuck() && !run->is_stuck();
            if (attempts < confirming_runs)
                confirm(has_ended ? run : first, has_ended ? story::Caption{} : caption, differs,
                        attempts + 1);
        };
        const auto make = [=](Probe&) {
            return caption.description.empty() ? reloaded(scenario) : for_saving(scenario, caption);
        };
        queue_.add(
            at_once,
            {.make = make, .probe = {.outputs = true}, .done = done, .outlasts_budget = true});
    }

    void keep(const RunPtr& run, Mismatch differs) {
        if (result_.found && harm_of(*run) >= harm_of(*result_.found)) return;
        result_.found = run;
        result_.mismatch = differs;
        if (harm_of(*run) < Outcome::crash) queue_.stop();
    }

    TrialQueue& queue_;
    const Clues& clues_;
    const Baseline& baseline_;
    const Options& options_;
    std::optional<judge::FailureClassifier> classifier_;
    Reproduction result_;
    std::size_t site_ = 0;  // At which the error was last reproduced.
    int further_runs_ = 0;
    RunPtr nearest_;
    story::Caption nearest_caption_;
    std::pair<Mismatch, double> nearness_;
};

}  // namespace

Reproduction reproduce(TrialQueue& queue, const Clues& clues, const Scenario& scenario,
                       const Options& options) {
    const Baseline baseline = run_baseline(queue, scenario, options.budget, options.everything);
    return Search(queue, clues, baseline, options).run(Clock::now());
}

}  // namespace faultrun::explore
