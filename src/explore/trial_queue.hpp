// Runs generated scenarios, the most promising first, within a budget.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "judge/trial.hpp"
#include "run/batch/runner.hpp"

namespace faultrun::explore {

/// A finished run. Its output stays in `folder` for as long as this and its TrialQueue live.
struct FinishedRun : judge::TrialRun {
    FinishedRun() = default;
    FinishedRun(const FinishedRun&) = delete;
    FinishedRun& operator=(const FinishedRun&) = delete;
    ~FinishedRun() { sys::remove_tree(folder); }

    std::shared_ptr<const FinishedRun> baseline;
    CallSites call_sites;
    std::filesystem::path folder;

    /// The beginning and the end of what the program wrote.
    std::string printed(Stream stream) const;
    /// Its stderr, and then that of its recovery.
    std::string errors() const;
};
using RunPtr = std::shared_ptr<const FinishedRun>;

/// A rank that comes before that of any trial.
constexpr double at_once = -1000;

struct Progress {
    std::size_t runs = 0;
    std::size_t waiting = 0;
    /// Until the work or the budget runs out, by the pace so far. Empty before the budget starts.
    std::optional<Duration> left;
};

class TrialQueue {
public:
    struct Job {
        /// Called when the job's turn has come. It may amend the probe.
        std::function<model::Scenario(model::Probe&)> make;
        model::Probe probe;
        std::function<void(const RunPtr&)> done;
        bool outlasts_budget = false;
        /// If it is given and says no when the job's turn has come, the job is dropped.
        std::function<bool()> is_wanted;
    };

    TrialQueue(const run::Options& options, const sys::Interrupts& interrupts,
               std::function<void(const Progress&)> progress);

    std::size_t jobs() const { return jobs_; }
    std::size_t runs() const { return runs_; }
    /// Whether the deadline or an interruption has ended the work for good.
    bool is_closed() const { return !runner_; }
    bool is_past_budget() const { return budget_end_ && Clock::now() >= *budget_end_; }
    /// A signal, or a failure of faultrun's own, to be thrown once the findings are safe.
    const std::exception_ptr& interruption() const { return interruption_; }

    /// Later runs with faults are judged against this one.
    void set_baseline(RunPtr baseline) { baseline_ = std::move(baseline); }
    /// No job starts after it, but for those that outlast the budget.
    void set_budget(Time end) { budget_end_ = end; }
    /// All jobs are dropped then, those under way too.
    void set_deadline(Time deadline) { deadline_ = deadline; }
    /// Lower ranks start first.
    void add(double rank, Job job) { waiting_.emplace(rank, std::move(job)); }
    /// Drops all jobs, those under way too, when the current `done` has returned.
    void stop() { deadline_ = Time{}; }
    /// Returns when no job is left, or the queue has closed.
    void work();

private:
    void start_jobs();
    Progress progress() const;

    std::size_t jobs_;
    const sys::Interrupts& interrupts_;
    std::function<void(const Progress&)> progress_;
    sys::TempFolder kept_;
    RunPtr baseline_;
    std::optional<Time> budget_end_;
    Time deadline_ = Time::max();
    std::multimap<double, Job> waiting_;
    std::size_t running_ = 0;
    std::size_t runs_ = 0;
    Duration spent_{};
    std::exception_ptr interruption_;
    std::optional<run::Runner> runner_;
};

}  // namespace faultrun::explore
