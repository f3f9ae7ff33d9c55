#include <fmt/core.h>
#include <pthread.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <thread>

#include "components/program/loads.hpp"
#include "components/program/naive_queue.hpp"

namespace faultrun::components::program {
namespace {

constexpr unsigned capacity = 4;
constexpr int checkpoint_every = 10;
constexpr std::chrono::milliseconds checkpoint_time(30);

// A signal handler can reach nothing but a global.
std::atomic<bool> cancelled = false;

void cancel_on_sigusr1() {
    struct sigaction action {};
    action.sa_handler = [](int) { cancelled = true; };
    if (::sigaction(SIGUSR1, &action, nullptr) < 0) sys::throw_errno("cannot handle SIGUSR1");
}

void become_feeder() {
    ::pthread_setname_np(::pthread_self(), "feeder");
}

/// During a checkpoint the queue fills up, and the feeder waits for room.
void train_on(int batch, const QueueLoad& load) {
    say(fmt::format("batch {} trained {}", batch, gradient_of(batch)));
    if (batch % checkpoint_every == 0 && batch < load.batches) {
        std::this_thread::sleep_for(checkpoint_time);
    }
}

int run_naive(const QueueLoad& load) {
    NaiveQueue<int> queue(capacity);
    std::thread feeder([&] {
        become_feeder();
        for (int batch = 1; batch <= load.batches; ++batch) {
            if (!queue.push(batch, cancelled)) {
                warn(fmt::format("skipping the cancelled enqueue of batch {}", batch));
                return;
            }
        }
    });
    for (int step = 0; step < load.batches; ++step) train_on(queue.pop(), load);
    feeder.join();
    return 0;
}

}  // namespace

int run_queue(Design /*design*/, const QueueLoad& load) {
    cancel_on_sigusr1();
    return run_naive(load);
}

}  // namespace faultrun::components::program
