// A pool of worker processes in which every job gets a result, whatever happens to its worker.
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

/// The largest size of a job or a result.
inline constexpr std::size_t max_message_bytes = std::size_t{1} << 30;

struct PoolOptions {
    /// A program that calls `serve`, and its arguments. A bare name is looked for on PATH.
    /// A wrapper script must `exec` that program, or it is not killed along with the parent.
    std::vector<std::string> command;
    std::size_t workers = 2;
    /// A job is reported as lost once this many workers have been lost while running it.
    int max_attempts = 3;
    /// A worker is killed, and counts as lost, if one job takes longer. Its start-up is included.
    std::optional<std::chrono::milliseconds> job_timeout;
};

enum class JobStatus {
    done,       ///< The handler returned.
    failed,     ///< The handler threw, or a message was too long. The job is not retried.
    lost,       ///< Each attempt lost its worker, or could not start one.
    cancelled,  ///< The job's stop token or the pool's shutdown cancelled it.
};

struct JobResult {
    JobStatus status = JobStatus::done;
    std::string value;  ///< What the handler returned, if the status is `done`.
    std::string error;  ///< The reason for any other status.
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
    /// Throws std::invalid_argument for invalid options or a program that cannot be found, and
    /// std::system_error if it cannot create its thread or descriptor.
    explicit Pool(PoolOptions options);
    Pool(const Pool&) = delete;
    Pool& operator=(const Pool&) = delete;
    /// Calls shutdown with a deadline of now.
    ~Pool();

    /// Never waits. Jobs start in the order given. A stop request cancels the job, and kills the
    /// worker that is running it. The future never holds an exception.
    [[nodiscard]] std::future<JobResult> submit(std::string job, const std::stop_token& stop = {});

    /// Stops accepting jobs, lets the submitted ones run until the deadline, and cancels the rest.
    /// Idle workers then get half a second to exit. Returns at most two seconds after the deadline,
    /// with every future ready and every worker gone, except one that is stuck in the kernel.
    void shutdown(Deadline deadline);

    /// How many workers have died, broken their pipes, overrun `job_timeout` or failed to start.
    std::size_t lost_workers() const;

private:
    struct Core;
    std::shared_ptr<Core> core_;
};

/// Runs a worker's main loop, which passes each job to `handler`, and returns an exit status. That
/// is 0, with no message, if the pool closed a pipe (end of file or EPIPE). Otherwise it is 1, with
/// the reason on stderr. Descriptors 3 and 4 are reserved for the pool's pipes.
[[nodiscard]] int serve(const std::function<std::string(std::string_view job)>& handler);

}  // namespace faultrun::components
