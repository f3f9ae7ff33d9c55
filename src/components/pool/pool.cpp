#include "faultrun/components/pool.hpp"

#include <stdexcept>

#include "components/background.hpp"
#include "components/pool/job_table.hpp"
#include "components/pool/worker_process.hpp"

namespace faultrun::components {
namespace {

constexpr std::chrono::seconds supervisor_timeout(2);

PoolOptions checked(PoolOptions options) {
    if (options.command.empty()) throw std::invalid_argument("pool: no command is given");
    if (options.workers < 1) throw std::invalid_argument("pool: workers must be at least 1");
    if (options.max_attempts < 1) {
        throw std::invalid_argument("pool: max_attempts must be at least 1");
    }
    if (options.job_timeout && options.job_timeout->count() <= 0) {
        throw std::invalid_argument("pool: job_timeout must be above 0");
    }
    options.command.front() = detail::find_program(options.command.front());
    return options;
}

}  // namespace

struct Pool::Core {
    explicit Core(PoolOptions given)
        : options(checked(std::move(given))), job_table(options.max_attempts) {}

    const PoolOptions options;
    detail::JobTable job_table;
    std::atomic<std::size_t> lost_workers = 0;
    std::promise<void> supervisor_done;
    const std::shared_future<void> workers_gone = supervisor_done.get_future();
    std::atomic<bool> shutdown_timed_out = false;
};

Pool::Pool(PoolOptions options) : core_(std::make_shared<Core>(std::move(options))) {
    // The kernel kills a worker when the thread that forked it ends, so the pool has its own.
    detail::start_background("pool", [core = core_] {
        detail::supervise(core->options, core->job_table, core->lost_workers);
        core->supervisor_done.set_value();
    });
}

Pool::~Pool() {
    shutdown(Clock::now());
}

std::future<JobResult> Pool::submit(std::string job, const std::stop_token& stop) {
    return core_->job_table.add(std::move(job), stop);
}

void Pool::shutdown(Deadline deadline) {
    if (core_->shutdown_timed_out) return;
    core_->job_table.close_and_wait(deadline.time());
    core_->job_table.cancel_all("the pool was shut down");
    if (core_->workers_gone.wait_for(supervisor_timeout) != std::future_status::ready) {
        core_->shutdown_timed_out = true;
    }
}

std::size_t Pool::lost_workers() const {
    return core_->lost_workers;
}

}  // namespace faultrun::components
