// The thread that owns a pool's workers.

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <list>
#include <stdexcept>
#include <system_error>
#include <thread>

#include "components/pool/job_table.hpp"
#include "components/pool/worker_process.hpp"
#include "sys/text.hpp"

namespace faultrun::components::detail {
namespace {

using namespace std::chrono_literals;

/// A worker's own child can hold its pipe open, so its death does not always wake poll.
constexpr auto check_interval = 200ms;
constexpr auto spawn_backoff = 50ms;
/// A dying process closes its pipes a moment before its exit status is available.
constexpr auto status_timeout = 100ms;
constexpr auto exit_timeout = 500ms;

struct Worker {
    explicit Worker(const std::vector<std::string>& command) : process(command) {}

    WorkerProcess process;
    std::optional<JobId> job;
    Time overdue_at;
    bool may_be_ready = false;
};

class Supervisor {
public:
    Supervisor(const PoolOptions& options, JobTable& job_table,
               std::atomic<std::size_t>& lost_workers)
        : options_(options), job_table_(job_table), lost_workers_(lost_workers) {}

    void run() {
        start_workers();
        while (!job_table_.finished()) {
            // Workers restart only on demand, or one that dies at once would restart for ever.
            if (job_table_.has_waiting()) start_workers();
            assign_jobs();
            wait_for_events();
            job_table_.cancel_requested();
            workers_.remove_if([this](Worker& worker) { return !check_worker(worker); });
        }
        end_workers();
    }

private:
    void start_workers() {
        if (Clock::now() < spawn_at_) return;
        try {
            while (workers_.size() < options_.workers) workers_.emplace_back(options_.command);
        } catch (const std::system_error& error) {
            ++lost_workers_;
            spawn_at_ = Clock::now() + spawn_backoff;
            if (workers_.empty()) {
                job_table_.count_failed_start(
                    fmt::format("cannot start a worker: {}", error.what()));
            }
        }
    }

    /// A worker that gets a job moves to the end of the list, so jobs are assigned round-robin.
    void assign_jobs() {
        for (;;) {
            const auto idle = std::find_if(workers_.begin(), workers_.end(),
                                           [](const Worker& worker) { return !worker.job; });
            if (idle == workers_.end()) return;
            const auto attempt = job_table_.start_next();
            if (!attempt) return;
            idle->job = attempt->id;
            idle->overdue_at = Deadline::never().time();
            if (options_.job_timeout) idle->overdue_at = Deadline(*options_.job_timeout).time();
            idle->process.send(encode_frame(FrameKind::job, attempt->id, *attempt->job));
            workers_.splice(workers_.end(), workers_, idle);
        }
    }

    void wait_for_events() {
        const auto now = Clock::now();
        auto until = spawn_at_ > now ? std::min(next_check_, spawn_at_) : next_check_;
        std::vector<pollfd> fds{{.fd = job_table_.wakeup_fd(), .events = POLLIN}};
        for (const auto& worker : workers_) {
            fds.push_back({.fd = worker.process.fd_to_read(), .events = POLLIN});
            fds.push_back({.fd = worker.process.fd_to_write(), .events = POLLOUT});
            if (worker.job) until = std::min(until, worker.overdue_at);
        }
        const auto wait = std::chrono::ceil<std::chrono::milliseconds>(std::max(until, now) - now);
        const bool polled = ::poll(fds.data(), fds.size(), static_cast<int>(wait.count())) >= 0;
        // No read or write here blocks, so if poll fails the pool is slower but still correct.
        if (!polled) std::this_thread::sleep_for(1ms);
        if (fds[0].revents != 0) job_table_.clear_wakeup();

        const bool check_all = Clock::now() >= next_check_;
        if (check_all) next_check_ = Clock::now() + check_interval;
        const auto* fd = fds.data() + 1;
        for (auto& worker : workers_) {
            worker.may_be_ready = !polled || check_all || fd[0].revents != 0 || fd[1].revents != 0;
            fd += 2;
        }
    }

    /// Handles the worker's I/O and timeout. Returns false if the worker must be removed.
    bool check_worker(Worker& worker) {
        if (worker.job && !job_table_.is_open(*worker.job)) return false;
        try {
            if (worker.may_be_ready) exchange(worker);
            if (!worker.job || Clock::now() < worker.overdue_at) return true;
            mark_lost(worker, fmt::format("no result within {} ms", options_.job_timeout->count()));
        } catch (const std::runtime_error& error) {
            const auto how = worker.process.end(Clock::now() + status_timeout);
            mark_lost(worker,
                      how.empty() ? error.what() : fmt::format("{} ({})", error.what(), how));
        }
        return false;
    }

    void exchange(Worker& worker) {
        // This is checked before reading, so a result sent just before the exit is not missed.
        const bool ended = worker.process.has_ended();
        while (auto frame = worker.process.receive()) handle_frame(worker, std::move(*frame));
        if (ended) throw std::runtime_error("it ended");
        worker.process.send_more();
    }

    void handle_frame(Worker& worker, Frame frame) {
        if (frame.kind == FrameKind::exec_failed) {
            throw std::system_error(static_cast<int>(frame.id), std::generic_category(),
                                    "cannot run " + sys::printable(options_.command.front()));
        }
        if (frame.kind == FrameKind::job || frame.id != worker.job) {
            throw std::runtime_error("it answered a job that it was not given");
        }
        const auto status = frame.kind == FrameKind::result ? JobStatus::done : JobStatus::failed;
        job_table_.complete(frame.id, status, std::move(frame.body));
        worker.job.reset();
    }

    void mark_lost(Worker& worker, const std::string& why) {
        // The worker is killed first, so that two attempts at one job never overlap.
        worker.process.end(Clock::now());
        ++lost_workers_;
        if (worker.job) job_table_.retry(*worker.job, "the worker was lost: " + why);
    }

    void end_workers() {
        const auto deadline = Clock::now() + exit_timeout;
        for (auto& worker : workers_) worker.process.close_pipes();
        workers_.remove_if([](const Worker& worker) { return worker.job.has_value(); });
        for (auto& worker : workers_) worker.process.end(deadline);
    }

    const PoolOptions& options_;
    JobTable& job_table_;
    std::atomic<std::size_t>& lost_workers_;
    std::list<Worker> workers_;
    Time spawn_at_;
    Time next_check_ = Clock::now() + check_interval;
};

}  // namespace

void supervise(const PoolOptions& options, JobTable& job_table,
               std::atomic<std::size_t>& lost_workers) {
    try {
        Supervisor(options, job_table, lost_workers).run();
    } catch (const std::exception& error) {
        job_table.cancel_all(fmt::format("the pool broke down: {}", error.what()));
    }
}

}  // namespace faultrun::components::detail
