// From the failures that trials show to findings: confirms them, and keeps one for each bug.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>

#include "explore/baseline.hpp"
#include "explore/sweep/sweep.hpp"

namespace faultrun::explore {

/// One trial, on its way from the plan to a finding. It has at most one job in the queue.
///
///   attempt -> consider -> suspect -> confirm -> validate -> keep
///      ^---------' ^-------- reconsider <-'---------'
struct Trial : PlannedTrial {
    std::shared_ptr<const SiteMap> map;
    std::vector<Fault> faults;  ///< The earlier faults and, once it has started, its own.
    story::TrialEntry result;
    std::vector<std::string> ids;  ///< Of its failure.
    Duration timeout{};
    Duration quiet_limit{};
    int attempts = 0;

    bool is_first_fault() const { return result.after.empty(); }
    bool may_retry() const { return attempts < 3; }
};

/// What a trial that is made again waits, in ranks.
inline constexpr double postponed = 12;

class Findings {
public:
    struct Callbacks {
        std::function<void(const FinishedRun&)> found;
        /// The trial's failure was not what it seemed, and this run is to be judged in its place.
        std::function<void(Trial&, const RunPtr&)> reconsider;
    };

    Findings(TrialQueue& queue, const Baseline& baseline, const std::vector<Outcome>& allowed,
             Callbacks callbacks);

    /// The run's faults must have fired.
    std::optional<judge::Failure> failure_of(const FinishedRun& run) const {
        return classifier_.failure_of(run);
    }
    /// Takes a failure that one run has shown. The trial must outlive this.
    void add(Trial& trial, const RunPtr& run, const judge::Failure& failure);
    /// How long the slowest run took that had seemed stuck, and then ended.
    Duration slowest() const { return slowest_; }

    /// The worst first. Also gives each trial that failed its finding, or leaves it unconfirmed.
    std::vector<Finding> finish();

private:
    struct Suspect {
        Trial* trial;
        RunPtr run;
        judge::Failure failure;
        std::string id;
    };
    /// Less is simpler, and makes the better scenario.
    using Complexity = std::tuple<std::size_t, bool, bool, std::uint64_t>;
    struct Bug {
        Finding finding;                     ///< It has no run until one is confirmed.
        Complexity complexity;               ///< Of that run.
        std::optional<Complexity> simplest;  ///< Of those confirmed, or being confirmed.
        std::vector<Suspect> waiting;        ///< They get their turn if that confirmation fails.
        std::vector<std::string> aliases;    ///< Its ids on other files.
        bool is_certain = false;             ///< A fault that hit nothing else has shown it.
    };

    static Complexity complexity_of(const Suspect& it);
    const std::vector<std::string>& source_of(const FinishedRun& run, const std::string& file);
    void suspect(const Suspect& first);
    /// With a horizon, the run skips time.
    void confirm(const Suspect& first, double rank, std::optional<Duration> horizon);
    void validate(const Suspect& first, const RunPtr& second);
    void drop(const Suspect& first);
    void reconsider(const Suspect& first, const RunPtr& run);
    void keep(const Suspect& first, const RunPtr& run);

    TrialQueue& queue_;
    const Baseline& baseline_;
    Callbacks callbacks_;
    judge::FailureClassifier classifier_;
    std::map<std::string, Bug> bugs_;
    std::map<std::string, std::string> ids_by_code_;
    std::set<Trial*> failed_;
    std::set<std::string> valid_checks_;
    std::map<std::string, std::vector<std::string>> sources_;
    Duration slowest_{};
};

}  // namespace faultrun::explore
