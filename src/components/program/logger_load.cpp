#include <fmt/core.h>

#include <chrono>
#include <thread>

#include "components/program/loads.hpp"
#include "components/program/naive_logger.hpp"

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

}  // namespace

int run_logger(Design /*design*/, const LoggerLoad& load) {
    const int first_step = load.resume ? last_logged_step(load) + 1 : 1;
    return run_naive(load, first_step);
}

}  // namespace faultrun::components::program
