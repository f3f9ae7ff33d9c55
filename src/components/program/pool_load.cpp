#include <fmt/core.h>

#include <climits>
#include <stdexcept>
#include <vector>

#include "components/program/loads.hpp"
#include "components/program/naive_pool.hpp"
#include "faultrun/components/pool.hpp"
#include "sys/text.hpp"

namespace faultrun::components::program {
namespace {

using Texts = std::vector<std::string>;

Texts worker_command(const std::string& design) {
    const auto self = sys::read_link("/proc/self/exe");
    if (!self) sys::throw_errno("cannot find this program through /proc/self/exe");
    return {*self, "worker", "--design", design};
}

std::string work(std::string_view job) {
    return std::to_string(gradient_of(std::stoi(std::string(job))));
}

// A real batch or gradient is larger than PIPE_BUF, so a pipe may split it. The naive pool's
// workers share one pipe, so their messages must stay smaller than that.
std::string at_full_size(std::string message) {
    message.resize(PIPE_BUF + 1024, ' ');
    return message;
}

/// `map` turns a step's jobs into their results.
template <class Map>
void train(const PoolLoad& load, Map map) {
    for (int next = 1; next <= load.jobs;) {
        Texts jobs;
        while (std::ssize(jobs) < load.workers && next <= load.jobs) {
            jobs.push_back(std::to_string(next++));
        }
        const Texts results = map(jobs);
        for (std::size_t i = 0; i < jobs.size(); ++i) {
            say(fmt::format("job {} gave {}", jobs[i], results[i]));
        }
    }
    say("all results are in");
}

int run_naive(const PoolLoad& load) {
    NaivePool pool(worker_command("naive"), load.workers);
    train(load, [&](const Texts& jobs) { return pool.map(jobs); });
    return 0;
}

std::string value_of(const std::string& job, std::future<JobResult>& future, Deadline deadline) {
    if (future.wait_until(deadline.time()) != std::future_status::ready) {
        throw std::runtime_error(fmt::format("job {} has no answer by its deadline", job));
    }
    auto result = future.get();
    if (!result) {
        throw std::runtime_error(fmt::format("job {} has no result after {} attempts: {}", job,
                                             result.attempts, sys::printable(result.error)));
    }
    return std::string(sys::trim(result.value));
}

int run_resilient(const PoolLoad& load) {
    const std::chrono::milliseconds job_timeout(load.deadline_ms);
    const PoolOptions options{.command = worker_command("resilient"),
                              .workers = static_cast<std::size_t>(load.workers),
                              .job_timeout = job_timeout};
    Pool pool(options);
    train(load, [&](const Texts& jobs) {
        const Deadline deadline(job_timeout * (options.max_attempts + 1));
        std::vector<std::future<JobResult>> futures;
        for (const auto& job : jobs) futures.push_back(pool.submit(at_full_size(job)));
        Texts results;
        for (std::size_t i = 0; i < jobs.size(); ++i) {
            results.push_back(value_of(jobs[i], futures[i], deadline));
        }
        return results;
    });
    pool.shutdown(job_timeout);
    if (pool.lost_workers() > 0) say(fmt::format("lost workers: {}", pool.lost_workers()));
    return 0;
}

}  // namespace

int run_pool(Design design, const PoolLoad& load) {
    return design == Design::naive ? run_naive(load) : run_resilient(load);
}

int run_worker(Design design) {
    if (design == Design::resilient) {
        return serve([](std::string_view job) { return at_full_size(work(job)); });
    }
    naive_serve(work);
    return 0;
}

}  // namespace faultrun::components::program
