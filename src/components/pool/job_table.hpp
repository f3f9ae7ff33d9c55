// The jobs that have no result yet. This is all that a pool's callers and its supervisor share.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>

#include "faultrun/components/pool.hpp"
#include "sys/fd.hpp"
#include "sys/time.hpp"

namespace faultrun::components::detail {

using JobId = std::uint64_t;

struct Attempt {
    JobId id;
    std::shared_ptr<const std::string> job;
};

/// This class is thread-safe. A job is open from `add` until the first `complete` for it. Later
/// calls are ignored, so each job gets exactly one result.
class JobTable {
public:
    explicit JobTable(int max_attempts);

    std::future<JobResult> add(std::string job, const std::stop_token& stop);
    /// Marks the oldest waiting job as running, and returns it.
    std::optional<Attempt> start_next();
    void complete(JobId id, JobStatus status, std::string text);
    /// Requeues a running job, or completes it as lost if that was its last attempt.
    void retry(JobId id, const std::string& why);
    /// Counts a failed attempt for every waiting job, when no worker can be started.
    void count_failed_start(const std::string& why);
    /// Cancels the jobs whose stop tokens have a stop request.
    void cancel_requested();
    void cancel_all(const std::string& why);

    bool is_open(JobId id);
    bool has_waiting();

    /// Stops accepting jobs, and waits for the open ones until the deadline.
    void close_and_wait(Time deadline);
    /// Returns true once the table accepts no jobs and has none open.
    bool finished();

    /// This is readable when the supervisor has work to do. It then calls `clear_wakeup`.
    int wakeup_fd() const { return wakeup_.get(); }
    void clear_wakeup();

private:
    struct OnStop {
        JobTable* job_table;
        void operator()() const;
    };
    struct Job {
        std::shared_ptr<const std::string> text;
        std::promise<JobResult> promise;
        int attempts = 0;
        std::stop_token stop;
        std::optional<std::stop_callback<OnStop>> on_stop;
    };

    void wake_supervisor();
    void complete_locked(JobId id, JobStatus status, std::string text);
    void retry_locked(JobId id, const std::string& why);

    const int max_attempts_;
    sys::Fd wakeup_;
    std::atomic<bool> stop_requested_ = false;
    std::mutex mutex_;
    std::condition_variable emptied_;
    std::map<JobId, Job> open_;
    std::set<JobId> waiting_;
    JobId next_id_ = 1;
    bool closed_ = false;
};

/// Starts workers, assigns them the table's jobs and replaces lost workers, until the table is
/// finished. Ends all workers before it returns.
void supervise(const PoolOptions& options, JobTable& job_table,
               std::atomic<std::size_t>& lost_workers);

}  // namespace faultrun::components::detail
