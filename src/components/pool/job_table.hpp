// The jobs that are owed an answer: all that a pool's callers and its supervisor share.
#pragma once

#include <atomic>
#include <condition_variable>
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

/// Thread-safe. A job is open from `add` until its first `settle`; later ones are ignored, which
/// is what gives it exactly one result.
class JobTable {
public:
    explicit JobTable(int max_attempts);

    std::future<JobResult> add(std::string job, const std::stop_token& stop);
    /// The oldest job that is waiting, which then is running.
    std::optional<Attempt> start_next();
    void complete(JobId id, JobStatus status, std::string text);
    /// Puts a running job back, or settles it as lost if that was its last attempt.
    void retry(JobId id, const std::string& why);
    /// Costs every waiting job an attempt.
    void count_failed_start(const std::string& why);
    /// Settles the jobs whose stop tokens have asked for it.
    void cancel_requested();
    void cancel_all(const std::string& why);

    bool is_open(JobId id);
    bool has_waiting();

    /// Takes no more jobs, and waits for the open ones until the deadline.
    void close_and_wait(Time deadline);
    /// Closed to new jobs, with none open.
    bool finished();

    /// Readable when there is news for the supervisor, which then calls `clear_news`.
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

}  // namespace faultrun::components::detail
