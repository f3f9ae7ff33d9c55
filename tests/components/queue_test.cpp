#include "faultrun/components/queue.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "support.hpp"
#include "support/catch.hpp"
#include "sys/fd.hpp"

using namespace faultrun::components;
using namespace faultrun::testing;
using namespace std::chrono_literals;
using Kind = CloseReason::Kind;

namespace {

/// Starts `body` in a thread, and returns once that is asleep in the kernel.
std::jthread blocked_in(const std::function<void(const std::stop_token&)>& body) {
    const auto id = std::make_shared<std::atomic<pid_t>>();
    std::jthread thread([id, body](const std::stop_token& stop) {
        *id = ::gettid();
        body(stop);
    });
    REQUIRE(eventually([&] {
        const auto stat =
            faultrun::sys::read_file(fmt::format("/proc/self/task/{}/stat", id->load()));
        return stat && stat->find(") S ") != std::string::npos;
    }));
    return thread;
}

std::stop_token stopped() {
    std::stop_source source;
    source.request_stop();
    return source.get_token();
}

}  // namespace

TEST_CASE("a closed queue gives up its items in order before it says so") {
    Queue<int> queue(2);
    CHECK(queue.producer.push(1));
    CHECK(queue.producer.push(2, {}, 0s));
    CHECK_FALSE(queue.consumer.close_reason());
    queue.producer.finish();
    CHECK(queue.producer.push(3).status == QueueStatus::closed);
    CHECK(queue.consumer.pop(stopped()).status == QueueStatus::cancelled);
    CHECK(queue.consumer.pop().item == 1);
    CHECK(queue.consumer.pop({}, 0s).item == 2);
    CHECK(queue.consumer.pop().status == QueueStatus::closed);
    CHECK(queue.consumer.close_reason()->kind == Kind::finished);
    CHECK_THROWS_WITH(Queue<int>(0), has("capacity"));
}

TEST_CASE("a push that is not done gives its item back") {
    Queue<std::unique_ptr<int>> queue(1);
    CHECK(queue.consumer.pop({}, 1ms).status == QueueStatus::timed_out);
    REQUIRE(queue.producer.push(nullptr));

    auto result = queue.producer.push(std::make_unique<int>(7), {}, 1ms);
    CHECK(result.status == QueueStatus::timed_out);
    blocked_in([&](const std::stop_token& stop) {
        result = queue.producer.push(std::move(*result.item), stop, std::chrono::hours::max());
    });
    CHECK(result.status == QueueStatus::cancelled);
    {
        const auto pusher = blocked_in([&](const std::stop_token& /*stop*/) {
            result = queue.producer.push(std::move(*result.item));
        });
        queue.consumer.fail("out of memory");
    }
    CHECK(result.status == QueueStatus::closed);
    CHECK(**result.item == 7);
    CHECK(queue.producer.close_reason()->message == "out of memory");
}

TEST_CASE("however the last producer leaves, a waiting consumer learns why") {
    const auto kind = GENERATE(Kind::finished, Kind::cancelled, Kind::failed, Kind::abandoned);
    Queue<int> queue(1);
    auto status = QueueStatus::done;
    auto consumer =
        blocked_in([&](const std::stop_token& /*stop*/) { status = queue.consumer.pop().status; });
    try {
        auto producer = std::move(queue.producer);
        if (kind == Kind::finished) producer.finish();
        if (kind == Kind::cancelled) CHECK_FALSE(producer.push(1, stopped()));
        if (kind == Kind::failed) throw std::runtime_error("a bad file");
    } catch (const std::runtime_error&) {
        CHECK(kind == Kind::failed);
    }
    consumer.join();
    CHECK(status == QueueStatus::closed);
    CHECK(queue.consumer.close_reason()->kind == kind);
}

TEST_CASE("the queue stays open for the other producers, and keeps the first bad reason") {
    Queue<int> queue(1);
    auto second = queue.producer.clone();
    auto third = queue.producer.clone();
    queue.producer.fail("shard 1 is corrupt");
    second = third.clone();
    CHECK(third.push(1));
    third.finish();
    CHECK_FALSE(queue.consumer.close_reason());
    second.finish();
    CHECK(queue.consumer.close_reason()->message == "shard 1 is corrupt");
}

TEST_CASE("a waiting producer is released when the last consumer leaves") {
    Queue<int> queue(1);
    REQUIRE(queue.producer.push(1));
    std::optional<int> returned;
    auto producer = blocked_in(
        [&](const std::stop_token& /*stop*/) { returned = queue.producer.push(2).item; });
    { const auto leaving = std::move(queue.consumer); }
    producer.join();
    CHECK(returned == 2);
    CHECK(queue.producer.close_reason()->kind == Kind::no_consumers);
}

TEST_CASE("with threads cancelled mid-stream, each item is popped or given back exactly once") {
    constexpr int threads = 4;
    constexpr int each = 2000;
    std::vector<std::atomic<int>> seen(std::size_t{threads} * each);
    std::stop_source cancel;
    {
        std::vector<std::jthread> all;
        Queue<int> queue(3);
        for (int i = 0; i < threads; ++i) {
            const auto stop = i % 2 == 0 ? cancel.get_token() : std::stop_token();
            all.emplace_back([&seen, i, stop, producer = queue.producer.clone()]() mutable {
                for (int item = i * each; item < (i + 1) * each; ++item) {
                    if (const auto pushed = producer.push(item, stop); !pushed)
                        ++seen[*pushed.item];
                }
            });
            all.emplace_back([&seen, &cancel, stop, consumer = queue.consumer.clone()]() mutable {
                while (const auto popped = consumer.pop(stop)) {
                    ++seen[*popped.item];
                    if (*popped.item == each / 2) cancel.request_stop();
                }
            });
        }
    }
    CHECK(cancel.stop_requested());
    CHECK(std::all_of(seen.begin(), seen.end(), [](const auto& count) { return count == 1; }));
}
