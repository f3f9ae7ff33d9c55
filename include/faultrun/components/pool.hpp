// A pool of worker processes in which every job gets an answer, whatever happens to its worker.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "faultrun/components/deadline.hpp"

namespace faultrun::components {

/// The most bytes in a job or in a result.
inline constexpr std::size_t max_message_bytes = std::size_t{1} << 30;

struct PoolOptions {
    /// A program that calls `serve`, and its arguments. A bare name is looked for on PATH.
    /// A wrapper script must `exec` that program, or it is not killed along with the parent.
    std::vector<std::string> command;
    std::size_t workers = 2;
    /// How many workers may be lost over one job before it is reported as lost.
    int max_attempts = 3;
    /// A worker that takes longer over one job, its own start included, is killed and so lost.
    std::optional<std::chrono::milliseconds> job_timeout;
};

enum class JobStatus {
    done,       ///< The handler returned.
    failed,     ///< The handler threw, or a message was too long. Not tried again.
    lost,       ///< Each attempt lost its worker, or could not start one.
    cancelled,  ///< By the job's stop token, or by the pool's shutdown.
};

struct JobResult {
    JobStatus status = JobStatus::done;
    std::string value;  ///< What the handler returned, if the status is `done`.
    std::string error;  ///< Why not, otherwise.
    int attempts = 0;

    explicit operator bool() const { return status == JobStatus::done; }
};

/// Each job gets exactly one JobResult. It may *run* more than once, as a worker can be lost
/// between doing the work and sending the result.
///
/// Each worker leads a process group, which is killed when the pool is done with the worker. The
/// kernel kills the workers when this process ends, however it ends. They start with default
/// signal settings, this process's stdout and stderr, and /dev/null as stdin.
///
/// Any thread may call any member. The caller's signal handlers and masks stay as they are, and
/// it gets no SIGPIPE. A child made by fork must neither use nor destroy the pool.
class Pool {
public:
    /// Throws std::invalid_argument for senseless options or a program that cannot be found, and
    /// std::system_error if it cannot get its thread or descriptor.
    explicit Pool(PoolOptions options);
    Pool(const Pool&) = delete;
    Pool& operator=(const Pool&) = delete;
    /// A shutdown whose deadline is now.
    ~Pool();

    /// Never waits. Jobs start in the order given. A stop request cancels the job, and kills the
    /// worker that is running it. The future never holds an exception.
    [[nodiscard]] std::future<JobResult> submit(std::string job, const std::stop_token& stop = {});

    /// Takes no more jobs, lets those that it has run until the deadline, and cancels the rest.
    /// Idle workers then get half a second to leave by themselves. Returns at most two seconds
    /// after the deadline, with every future ready and, unless the kernel holds one, no worker
    /// left.
    void shutdown(Deadline deadline);

    /// How many workers have died, broken their pipes, overrun `job_timeout` or failed to start.
    std::size_t lost_workers() const;

private:
    struct Core;
    std::shared_ptr<Core> core_;
};

/// A worker's main loop: answers jobs with `handler` until the pool has no more use for it.
/// Returns an exit status: 0, without a word, if the pool closed a pipe (end of file or EPIPE);
/// otherwise 1, with the reason on stderr. Descriptors 3 and 4 are the pool's.
[[nodiscard]] int serve(const std::function<std::string(std::string_view job)>& handler);

}  // namespace faultrun::components
