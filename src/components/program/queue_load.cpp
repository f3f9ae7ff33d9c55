#include <fmt/core.h>
#include <pthread.h>
#include <semaphore.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <thread>

#include "components/program/loads.hpp"
#include "components/program/naive_queue.hpp"
#include "faultrun/components/queue.hpp"

namespace faultrun::components::program {
namespace {

constexpr unsigned capacity = 4;
constexpr int checkpoint_every = 10;
constexpr std::chrono::milliseconds checkpoint_time(30);

// These are global because a signal handler can reach nothing else.
std::atomic<bool> cancelled = false;
sem_t signalled;

void cancel_on(int signal) {
    struct sigaction action {};
    action.sa_handler = [](int) {
        cancelled = true;
        ::sem_post(&signalled);
    };
    if (::sigaction(signal, &action, nullptr) < 0) sys::throw_errno("cannot handle a signal");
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

/// request_stop takes locks, so a signal handler may not call it. The returned thread does.
std::jthread relay_cancellation(const std::stop_source& source) {
    return std::jthread([stop = source](const std::stop_token& unneeded) mutable {
        const std::stop_callback wake(unneeded, [] { ::sem_post(&signalled); });
        while (!cancelled && !unneeded.stop_requested()) ::sem_wait(&signalled);
        stop.request_stop();
    });
}

/// Returns the batch that the queue gave back, if any.
std::optional<int> feed(Producer<int> producer, const QueueLoad& load,
                        const std::stop_token& stop) {
    become_feeder();
    for (int batch = 1; batch <= load.batches; ++batch) {
        if (const auto pushed = producer.push(batch, stop); !pushed) return pushed.item;
    }
    producer.finish();
    return std::nullopt;
}

int run_resilient(const QueueLoad& load) {
    Queue<int> queue(capacity);
    std::optional<int> returned;
    std::jthread feeder([&](const std::stop_token& stop) {
        returned = feed(std::move(queue.producer), load, stop);
    });
    const auto relay = relay_cancellation(feeder.get_stop_source());

    while (const auto popped = queue.consumer.pop()) train_on(*popped.item, load);
    feeder.join();
    if (!returned) return 0;

    say(fmt::format("batch {} returned", *returned));
    for (int batch = *returned + 1; batch <= load.batches; ++batch) {
        say(fmt::format("batch {} unmade", batch));
    }
    warn(fmt::format("stopped after {} of {} batches: {}", *returned - 1, load.batches,
                     queue.consumer.close_reason()->message));
    return 1;
}

}  // namespace

int run_queue(Design design, const QueueLoad& load) {
    ::sem_init(&signalled, 0, 0);
    cancel_on(SIGUSR1);
    if (design == Design::naive) return run_naive(load);
    // By default these signals would end the run before it has reported every batch.
    cancel_on(SIGTERM);
    cancel_on(SIGINT);
    return run_resilient(load);
}

}  // namespace faultrun::components::program
