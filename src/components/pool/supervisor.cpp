#include "components/pool/supervisor.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <list>
#include <stdexcept>
#include <system_error>
#include <thread>

#include "components/pool/worker_process.hpp"
#include "sys/text.hpp"

namespace faultrun::components::detail {
namespace {

using namespace std::chrono_literals;

/// A worker's own child can hold its pipe open, so its death does not always wake poll.
constexpr auto routine_look = 200ms;
constexpr auto spawn_backoff = 50ms;
/// A dying process closes its pipes a moment before its status can be had.
constexpr auto status_patience = 100ms;
constexpr auto leave_patience = 500ms;

struct Worker {
    explicit Worker(const std::vector<std::string>& command) : process(command) {}

    WorkerProcess process;
    std::optional<JobId> job;
    Time overdue_at;
    bool has_news = false;
};

class Supervisor {
public:
    Supervisor(const PoolOptions& options, Ledger& ledger, std::atomic<std::size_t>& lost_workers)
        : options_(options), ledger_(ledger), lost_workers_(lost_workers) {}

    void run() {
        start_workers();
        while (!ledger_.finished()) {
            // Only on demand, or a program that dies at once would be started for ever.
            if (ledger_.has_waiting()) start_workers();
            hand_out_jobs();
            wait_for_news();
            ledger_.cancel_requested();
            workers_.remove_if([this](Worker& worker) { return !tend(worker); });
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
                ledger_.charge_waiting(fmt::format("cannot start a worker: {}", error.what()));
            }
        }
    }

    /// The list is kept in the order of who got a job longest ago, so that work goes round.
    void hand_out_jobs() {
        for (;;) {
            const auto idle = std::find_if(workers_.begin(), workers_.end(),
                                           [](const Worker& worker) { return !worker.job; });
            if (idle == workers_.end()) return;
            const auto attempt = ledger_.start_next();
            if (!attempt) return;
            idle->job = attempt->id;
            idle->overdue_at = Deadline::never().time();
            if (options_.job_timeout) idle->overdue_at = Deadline(*options_.job_timeout).time();
            idle->process.send(encode_frame(FrameKind::job, attempt->id, *attempt->job));
            workers_.splice(workers_.end(), workers_, idle);
        }
    }

    void wait_for_news() {
        const auto now = Clock::now();
        auto until = spawn_at_ > now ? std::min(look_at_, spawn_at_) : look_at_;
        std::vector<pollfd> fds{{.fd = ledger_.news_fd(), .events = POLLIN}};
        for (const auto& worker : workers_) {
            fds.push_back({.fd = worker.process.fd_to_read(), .events = POLLIN});
            fds.push_back({.fd = worker.process.fd_to_write(), .events = POLLOUT});
            if (worker.job) until = std::min(until, worker.overdue_at);
        }
        const auto wait = std::chrono::ceil<std::chrono::milliseconds>(std::max(until, now) - now);
        const bool polled = ::poll(fds.data(), fds.size(), static_cast<int>(wait.count())) >= 0;
        // Nothing here blocks, so without poll the pool is slower but still right.
        if (!polled) std::this_thread::sleep_for(1ms);
        if (fds[0].revents != 0) ledger_.clear_news();

        const bool routine = Clock::now() >= look_at_;
        if (routine) look_at_ = Clock::now() + routine_look;
        const auto* fd = fds.data() + 1;
        for (auto& worker : workers_) {
            worker.has_news = !polled || routine || fd[0].revents != 0 || fd[1].revents != 0;
            fd += 2;
        }
    }

    /// False if the worker is of no more use.
    bool tend(Worker& worker) {
        if (worker.job && !ledger_.is_open(*worker.job)) return false;
        try {
            if (worker.has_news) exchange(worker);
            if (!worker.job || Clock::now() < worker.overdue_at) return true;
            lose(worker, fmt::format("no result within {} ms", options_.job_timeout->count()));
        } catch (const std::runtime_error& error) {
            const auto how = worker.process.end(Clock::now() + status_patience);
            lose(worker, how.empty() ? error.what() : fmt::format("{} ({})", error.what(), how));
        }
        return false;
    }

    void exchange(Worker& worker) {
        // Asked before reading, so that a result sent just before the end is not missed.
        const bool ended = worker.process.has_ended();
        while (auto frame = worker.process.receive()) take(worker, std::move(*frame));
        if (ended) throw std::runtime_error("it ended");
        worker.process.send_more();
    }

    void take(Worker& worker, Frame frame) {
        if (frame.kind == FrameKind::exec_failed) {
            throw std::system_error(static_cast<int>(frame.id), std::generic_category(),
                                    "cannot run " + sys::printable(options_.command.front()));
        }
        if (frame.kind == FrameKind::job || frame.id != worker.job) {
            throw std::runtime_error("it answered a job that it was not given");
        }
        const auto status = frame.kind == FrameKind::result ? JobStatus::done : JobStatus::failed;
        ledger_.settle(frame.id, status, std::move(frame.body));
        worker.job.reset();
    }

    void lose(Worker& worker, const std::string& why) {
        // Ended first, so that two attempts at one job never overlap.
        worker.process.end(Clock::now());
        ++lost_workers_;
        if (worker.job) ledger_.retry(*worker.job, "the worker was lost: " + why);
    }

    void end_workers() {
        const auto patience = Clock::now() + leave_patience;
        for (auto& worker : workers_) worker.process.dismiss();
        workers_.remove_if([](const Worker& worker) { return worker.job.has_value(); });
        for (auto& worker : workers_) worker.process.end(patience);
    }

    const PoolOptions& options_;
    Ledger& ledger_;
    std::atomic<std::size_t>& lost_workers_;
    std::list<Worker> workers_;
    Time spawn_at_;
    Time look_at_ = Clock::now() + routine_look;
};

}  // namespace

void supervise(const PoolOptions& options, Ledger& ledger, std::atomic<std::size_t>& lost_workers) {
    try {
        Supervisor(options, ledger, lost_workers).run();
    } catch (const std::exception& error) {
        ledger.cancel_all(fmt::format("the pool broke down: {}", error.what()));
    }
}

}  // namespace faultrun::components::detail
