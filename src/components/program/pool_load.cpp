#include <fmt/core.h>

#include <vector>

#include "components/program/loads.hpp"
#include "components/program/naive_pool.hpp"

namespace faultrun::components::program {
namespace {

using Texts = std::vector<std::string>;

Texts worker_command(const std::string& design) {
    const auto self = sys::read_link("/proc/self/exe");
    if (!self) sys::throw_errno("cannot find this program through /proc/self/exe");
    return {*self, "worker", "--design", design};
}

std::string work(const std::string& job) {
    return std::to_string(gradient_of(std::stoi(job)));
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

}  // namespace

int run_pool(Design /*design*/, const PoolLoad& load) {
    return run_naive(load);
}

int run_worker(Design /*design*/) {
    naive_serve(work);
    return 0;
}

}  // namespace faultrun::components::program
