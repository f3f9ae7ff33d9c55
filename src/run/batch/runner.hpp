// Many runs: shares builds and baselines among them, and judges each.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "judge/judge.hpp"
#include "model/call_sites.hpp"
#include "model/scenario.hpp"
#include "run/batch/job_board.hpp"
#include "run/batch/workers.hpp"
#include "sys/files.hpp"
#include "sys/shared_memory.hpp"

namespace faultrun::run {

struct Options {
    std::size_t jobs = 1;
    std::optional<std::uint64_t> seed;  ///< Outranks the scenarios' own.
    bool keep = false;
};

struct Result {
    const model::Scenario& scenario;
    model::Observation observation;
    const model::Observation* baseline = nullptr;
    judge::Judgement judgement;
    /// Holds the run's output (see `captured`) until the callback returns.
    std::filesystem::path capture_folder;
};

/// Whether the scenario stands for one run for each matching call.
bool has_nth_each(const model::Scenario& scenario);

/// Scenarios must outlive the runner. Runs start in the order in which they were added.
class Runner {
public:
    explicit Runner(const Options& options)
        : options_(options), workers_(options.jobs, board_->busy) {
        board_->jobs = options.jobs;
    }

    const JobBoard& board() const { return board_[0]; }

    /// The scenario must not have `nth: each`.
    void add(const model::Scenario& scenario, std::function<void(const Result&)> done,
             StateShare states = {});
    /// Counts the calls for a scenario's `nth: each`. `then` gets one scenario for each, and at
    /// least one, to `add` as it likes. They live as long as the runner. If the calls cannot be
    /// counted, `failed` gets the error instead.
    void expand_each(const model::Scenario& scenario,
                     std::function<void(const std::vector<model::Scenario>&)> then,
                     std::function<void(const Result&)> failed);
    /// A run without faults that counts the calls of every family.
    void add_census(const model::Scenario& scenario,
                    std::function<void(const model::Observation&)> done);
    /// One run that is not judged and gets no baseline. Its scenario need only live until `done`,
    /// which gets the capture folder and is to remove it. All must have the same files and build.
    void add_probed(
        const model::Scenario& scenario, Probe probe,
        std::function<void(const model::Observation&, const std::filesystem::path&)> done);
    /// Returns true when all is done, or false at `until`. Throws sys::Interrupted.
    bool drain(const sys::Interrupts& interrupts, Time until = Time::max()) {
        return workers_.drain(interrupts, until);
    }

private:
    using Then = std::function<void(const model::Observation&)>;

    /// Work that is done once, for everyone who asks.
    struct Shared {
        std::optional<model::Observation> result;
        std::vector<Then> waiting;
        std::filesystem::path folder;
    };
    /// What a scenario that `expand_each` made shares with the others.
    struct Origin {
        const model::Scenario* scenario;
        std::size_t order;
    };
    /// A run directory that trials use in turn.
    struct Slot {
        sys::TempFolder directory;
        std::filesystem::path restore_folder;
        bool is_taken = false;
    };
    struct Run;
    enum class Mode : std::uint8_t { faults, baseline, count_calls };

    static void share(Shared& shared, Then then, const std::function<void(Then)>& start);
    std::filesystem::path new_folder();
    Slot* take_slot(const model::Scenario& scenario, const Probe& probe);
    Shared& build_for(const model::Scenario& scenario, std::size_t order);
    void with_build(const model::Scenario& scenario, std::size_t order,
                    const std::function<void(const Shared&)>& then);
    void without_faults(const model::Scenario& scenario, std::size_t order, Mode mode, Then then);
    void submit(const Run& run, Mode mode, Then then);
    std::string hash_of(const std::string& executable);
    void conclude(const Run& run, const model::Observation& seen);

    Options options_;
    sys::SharedMemory<JobBoard> board_;
    sys::TempFolder scratch_;
    std::list<Slot> slots_;
    std::size_t folders_ = 0;
    std::size_t runs_ = 0;
    /// By what goes into each and, in a `workdir`, the order of the first run that it is for.
    std::map<std::pair<std::string, std::size_t>, Shared> builds_;
    std::map<std::string, std::map<std::size_t, std::string>> builds_in_workdir_;
    std::list<std::vector<model::Scenario>> expanded_;
    std::map<const model::Scenario*, Origin> origins_;
    std::map<std::pair<const model::Scenario*, Mode>, Shared> dry_runs_;
    std::map<std::pair<std::string, std::filesystem::file_time_type>, std::string> hashes_;
    Workers workers_;  ///< Last, so that its processes end before their folders go.
};

}  // namespace faultrun::run
