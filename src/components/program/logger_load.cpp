#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "components/program/loads.hpp"
#include "components/program/naive_logger.hpp"
#include "faultrun/components/logger.hpp"

namespace faultrun::components::program {
namespace {

using std::chrono::milliseconds;

constexpr int flush_every = 10;

/// `flush` tells whether the steps so far are saved.
template <class AnyLogger, class Flush>
void train(const LoggerLoad& load, int first_step, AnyLogger& logger, Flush flush) {
    for (int step = first_step; step <= load.steps; ++step) {
        std::this_thread::sleep_for(milliseconds(load.step_ms));
        logger.scalar("loss", step, loss_at(step));
        if (step % flush_every == 0 || step == load.steps) {
            say(fmt::format("step {} {}", step, flush() ? "saved" : "not saved yet"));
        }
    }
}

int run_naive(const LoggerLoad& load, int first_step) {
    NaiveLogger logger(load.folder);
    train(load, first_step, logger, [&] {
        logger.flush();
        return true;
    });
    return 0;
}

int run_resilient(const LoggerLoad& load, int first_step) {
    const milliseconds deadline(load.deadline_ms);
    Logger logger({.folder = load.folder,
                   .spool = load.spool,
                   .stall_timeout = std::max(deadline / 10, milliseconds(1)),
                   .max_backoff = std::max(deadline / 10, milliseconds(1))});
    // After one flush has run out of time, training does not wait again until all is saved.
    bool saved = true;
    train(load, first_step, logger, [&] {
        saved = logger.flush(saved ? deadline : milliseconds(0)) == FlushResult::safe;
        return saved;
    });
    const auto status = logger.close(deadline);
    if (status.dropped > 0 || status.spool_bytes > 0) warn(status.describe());
    return status.dropped > 0 ? 1 : 0;
}

}  // namespace

int run_logger(Design design, const LoggerLoad& load) {
    const int first_step = load.resume ? last_logged_step(load) + 1 : 1;
    return (design == Design::naive ? run_naive : run_resilient)(load, first_step);
}

}  // namespace faultrun::components::program
