#include "run/power/state_search.hpp"

#include <fcntl.h>

#include <algorithm>
#include <atomic>
#include <list>

#include "judge/power_cut.hpp"
#include "power/states/call_row.hpp"
#include "power/states/damage.hpp"
#include "power/states/state_plan.hpp"
#include "run/power/private_directory.hpp"
#include "sys/interrupts.hpp"
#include "sys/shared_memory.hpp"
#include "sys/text.hpp"

namespace faultrun::run {

namespace {

// Each such state takes the whole timeout.
constexpr int stuck_state_limit = 3;
// Another job must first build the whole run directory.
constexpr std::size_t states_worth_a_job = 4;

std::string last_line_of(const std::filesystem::path& file, std::uint64_t size) {
    constexpr std::uint64_t longest = 200;
    std::string tail;
    if (file.empty()) return tail;
    power::read_range(sys::open_file(file, O_RDONLY).get(), size - std::min(size, longest),
                      std::min(size, longest), [&](std::string_view piece) { tail += piece; });
    const std::string_view text = sys::trim(tail);
    return std::string(text.substr(text.rfind('\n') + 1));
}

std::filesystem::path checks_input_of(const RunState& run) {
    if (run.scenario.is_server()) return run.seen.workload ? run.setting.workload_stdout() : "";
    return run.whole_stdout ? run.whole_stdout->path() : "";
}

// This process tries states in the run directory itself. Each further job has a copy at the same
// path, and reports only outcomes, so the state that is reported is always tried here.
class StateSearch {
public:
    StateSearch(RunState& run, const Fault& fault, const power::Record& record,
                const std::vector<Step>& steps)
        : run_(run),
          spec_(std::get<PowerLoss>(fault.effect)),
          history_(record, spec_.model),
          setting_{history_,
                   steps,
                   run.seen,
                   checks_input_of(run),
                   names_a_moment(fault.selector, fault.timing),
                   spec_.older_data},
          states_(plan()) {}

    void run() {
        board_.states_planned += states_.size();
        const Time limit = Clock::now() + run_.setting.probe.time_for_states;
        while (const auto state = claim(limit)) {
            start_jobs(limit);
            try_here(*state);
        }
        for (Forked& job : jobs_) await(job);
        // A job that failed has left its state.
        for (std::size_t i = 0; i < std::min<std::size_t>(shared_->next, states_.size()); ++i) {
            if (!results_[i].is_done) try_here(i);
        }
        confirm_worst();
        board_.states_planned -= states_.size();
        board_.states_done -= shared_->done;
        run_.seen = conclusion();
    }

private:
    struct Shared {
        std::atomic<std::size_t> next;
        std::atomic<std::size_t> done;
        std::atomic<int> stuck;
        std::atomic<bool> has_failed_job;
    };
    // Only the process that has claimed the state writes it.
    struct Result {
        bool is_done;
        bool is_from_job;
        Outcome outcome;
    };
    using Key = std::tuple<int, power::Plainness, std::size_t>;

    std::vector<power::DiskState> plan() {
        if (!spec_.state.empty()) {
            auto state = power::pinned_state(history_.record, spec_.state);
            if (state && setting_.ends_at_cut) state->moment = history_.record.size();
            if (state) return {*state};
            cut_.pin_not_found = true;
        }
        power::StatePlan plan =
            power::plan_states(history_, !setting_.ends_at_cut && !spec_.after_exit, spec_.states);
        const auto [index, count] = run_.setting.share;
        cut_.is_share = count > 1;
        cut_.untested = (plan.left_out + count - index) / count;
        std::vector<power::DiskState> own;
        for (std::size_t i = index - 1; i < plan.states.size(); i += count)
            own.push_back(plan.states[i]);
        if (own.empty()) own.push_back(plan.states.front());
        return own;
    }

    std::optional<std::size_t> claim(Time limit) {
        sys::Interrupts().wait(Time{});
        if (shared_->stuck >= stuck_state_limit || (shared_->next > 0 && Clock::now() > limit))
            return std::nullopt;
        const std::size_t state = shared_->next++;
        return state < states_.size() ? std::optional(state) : std::nullopt;
    }

    Observation try_with(StateRunner& runner, std::size_t state, bool is_job) {
        Observation seen = runner.run(states_[state]);
        if (seen.recovery() != nullptr && seen.recovery()->ending == Ending::timeout)
            ++shared_->stuck;
        if (!results_[state].is_done) {
            ++shared_->done;
            ++board_.states_done;
        }
        results_[state] = {true, is_job, judge::outcome_of_state(run_.scenario, seen)};
        return seen;
    }

    Key key_of(std::size_t state) const {
        const Outcome outcome = results_[state].outcome;
        return {judge::rank_among_states(outcome),
                judge::is_failed_state(outcome) ? power::plainness_of(history_, states_[state])
                                                : power::Plainness{},
                state};
    }

    bool is_worse_than(std::size_t state, const std::optional<Key>& key) const {
        return !key || (judge::rank_among_states(results_[state].outcome) <= std::get<0>(*key) &&
                        key_of(state) < *key);
    }

    void try_here(std::size_t state) {
        Observation seen = try_with(runner_, state, false);
        if (!is_worse_than(state, worst_key_)) return;
        worst_key_ = key_of(state);
        worst_ = std::move(seen);
    }

    // Services cannot be copied, so with them the states take turns.
    void start_jobs(Time limit) {
        while (!run_.setting.has_helpers && !shared_->has_failed_job &&
               jobs_.size() + 1 < board_.jobs &&
               shared_->next + states_worth_a_job * (jobs_.size() + 1) <= states_.size()) {
            std::size_t busy = board_.busy;
            if (busy >= board_.jobs || !board_.busy.compare_exchange_strong(busy, busy + 1)) return;
            jobs_.emplace_back([this, limit, number = jobs_.size()] {
                be_job(number, limit);
                --board_.busy;
                return "";
            });
        }
    }

    void be_job(std::size_t number, Time limit) try {
        RunSetting& setting = run_.setting;
        setting.capture_folder /= "job-" + std::to_string(number);
        std::filesystem::create_directories(setting.capture_folder / "disk");
        enter_private_directory(setting.capture_folder / "disk", run_.shell.directory,
                                run_.scenario.is_server() || !run_.scenario.ports.empty(),
                                !run_.shell.user);
        StateRunner runner(run_, setting_, true);
        while (const auto state = claim(limit)) try_with(runner, *state, true);
    } catch (const std::exception&) {
        shared_->has_failed_job = true;
    }

    static void await(Forked& job) try { job.wait(); } catch (const sys::Interrupted&) {
        throw;
    } catch (const std::runtime_error&) {
        return;
    }

    // A check may need something that a job's copy lacks, or may not bear another of itself beside
    // it. If so, nothing that the jobs found counts.
    void confirm_worst() {
        std::optional<Key> key = worst_key_;
        for (std::size_t i = 0; i < states_.size(); ++i) {
            if (results_[i].is_from_job && is_worse_than(i, key)) key = key_of(i);
        }
        if (key == worst_key_) return;
        try_here(std::get<2>(key.value()));
        if (key == worst_key_) return;
        for (std::size_t i = 0; i < states_.size(); ++i) {
            if (results_[i].is_from_job) try_here(i);
        }
    }

    // The story must blame the right call, and a state that loses less may be among the untested.
    power::DiskState narrowed(std::size_t worst) {
        const bool has_tried_all = cut_.untested == 0 && !cut_.is_share;
        if (cut_.failed == 0 || has_tried_all || shared_->stuck > 0) return states_[worst];
        for (const power::DiskState& state : power::narrower_states(history_, states_[worst])) {
            Observation seen = runner_.run(state);
            if (judge::outcome_of_state(run_.scenario, seen) != results_[worst].outcome) continue;
            worst_ = std::move(seen);
            return state;
        }
        return states_[worst];
    }

    bool checks_test_nothing() {
        const Scenario& scenario = run_.scenario;
        if (spec_.older_data) return false;
        if (scenario.expect.check.empty() && scenario.expect.invariant.empty())
            return !scenario.recover;
        if (!scenario.baseline || !spec_.state.empty()) return false;
        const Observation seen = runner_.run_emptied();
        return !judge::is_failed_state(judge::outcome_of_state(scenario, seen)) &&
               (seen.check || seen.invariant);
    }

    Observation conclusion() {
        const std::size_t worst = std::get<2>(worst_key_.value());
        std::map<power::Index, power::CutCount> counts;
        for (std::size_t i = 0; i < states_.size(); ++i) {
            const bool failed = results_[i].is_done && judge::is_failed_state(results_[i].outcome);
            ++(results_[i].is_done ? cut_.tried : cut_.untested);
            cut_.failed += failed ? 1 : 0;
            counts[states_[i].moment].tried += results_[i].is_done ? 1 : 0;
            counts[states_[i].moment].failed += failed ? 1 : 0;
        }
        const power::DiskState state = narrowed(worst);
        const PowerCut found = worst_.power_cut.value();
        cut_.is_before_end = found.is_before_end;
        cut_.gave_up = shared_->stuck >= stuck_state_limit && cut_.tried < states_.size();
        std::vector<power::Index> lost;
        if (cut_.failed > 0) {
            FailedState& failed = cut_.worst.emplace(power::describe_state(history_, state, lost));
            failed.last_printed =
                last_line_of(setting_.output, history_.record.printed_at(state.moment));
            if (found.worst) failed.destroyed = found.worst->destroyed;
            runner_.save(state, failed.files, run_.setting.capture_folder / saved_state_folder);
        } else {
            try {
                cut_.checks_test_nothing = checks_test_nothing();
            } catch (const sys::Interrupted&) {
                throw;
            } catch (const std::runtime_error&) {
                // What cannot even be run on an empty disk does depend on it.
                run_.program.reset();
            }
            if (run_.setting.keeps_directory) runner_.build(state);
        }
        cut_.row =
            power::call_row(history_.record, counts, cut_.worst ? state.moment : power::none, lost);
        cut_.duration = Clock::now() - Time(worst_.program().start);
        worst_.power_cut = std::move(cut_);
        return std::move(worst_);
    }

    RunState& run_;
    JobBoard& board_ = *run_.setting.board;
    const PowerLoss& spec_;
    const power::History history_;
    const StateSetting setting_;
    PowerCut cut_;
    const std::vector<power::DiskState> states_;
    sys::SharedMemory<Shared> shared_;
    sys::SharedMemory<Result> results_{states_.size()};
    StateRunner runner_{run_, setting_, false};
    std::list<Forked> jobs_;
    std::optional<Key> worst_key_;
    Observation worst_;
};

}  // namespace

void search_states(RunState& run, const Fault& fault, const power::Record& record,
                   const std::vector<Step>& steps) {
    StateSearch(run, fault, record, steps).run();
}

}  // namespace faultrun::run
