// A bounded multi-producer, multi-consumer queue that closes when either side has gone.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <utility>

#include "faultrun/components/deadline.hpp"

namespace faultrun::components {

enum class QueueStatus { done, cancelled, timed_out, closed };

/// Why a queue closed. Of several producers' reasons, the first that is not `finished` is kept.
struct CloseReason {
    enum class Kind {
        finished,      ///< Every producer called finish.
        cancelled,     ///< A producer left after a cancelled push.
        failed,        ///< Either side called fail, or an exception destroyed a producer.
        abandoned,     ///< A producer left without calling finish or fail.
        no_consumers,  ///< The last consumer left.
    };
    Kind kind = Kind::finished;
    std::string message;
};

template <class T>
struct [[nodiscard]] PushResult {
    QueueStatus status;
    std::optional<T> item;  ///< The item, given back, unless the status is `done`.

    explicit operator bool() const { return status == QueueStatus::done; }
};

template <class T>
struct [[nodiscard]] PopResult {
    QueueStatus status;
    std::optional<T> item;  ///< Present if the status is `done`.

    explicit operator bool() const { return status == QueueStatus::done; }
};

template <class T>
struct Queue;

namespace detail {

template <class T>
struct QueueState {
    explicit QueueState(std::size_t limit) : capacity(limit) {}

    /// `note` and `close` require the mutex to be held.
    void note(CloseReason why) {
        if (!closed && reason.kind == CloseReason::Kind::finished) reason = std::move(why);
    }
    void close() {
        closed = true;
        has_room.notify_all();
        has_items.notify_all();
    }

    std::optional<CloseReason> close_reason() {
        const std::lock_guard lock(mutex);
        return closed ? std::optional(reason) : std::nullopt;
    }

    const std::size_t capacity;
    std::mutex mutex;
    std::condition_variable_any has_room;
    std::condition_variable_any has_items;
    std::deque<T> items;
    std::size_t producers = 0;
    std::size_t consumers = 0;
    bool closed = false;
    CloseReason reason;
};

}  // namespace detail

/// A producer's handle. Move it into the thread that feeds the queue. It *leaves* the queue at
/// finish, fail or its destruction, and the last producer to leave closes the queue. Use a handle
/// from one thread at a time. One that has left, or was moved from, acts as closed.
template <class T>
class Producer {
public:
    Producer(Producer&& other) noexcept
        : state_(std::move(other.state_)), cancelled_(other.cancelled_) {}
    Producer& operator=(Producer&& other) noexcept {
        Producer old(std::move(other));
        std::swap(state_, old.state_);
        std::swap(cancelled_, old.cancelled_);
        return *this;
    }
    ~Producer() {
        if (!state_) return;
        if (std::uncaught_exceptions() > exceptions_) {
            leave({Kind::failed, "a producer ended in an exception"});
        } else if (cancelled_) {
            leave({Kind::cancelled, "a producer was cancelled"});
        } else {
            leave({Kind::abandoned, "a producer left without finishing"});
        }
    }

    /// Returns another producer for the same queue.
    Producer clone() const { return Producer(state_); }

    /// Waits for room. A stop request cancels the push even if there is room. A deadline that has
    /// passed matters only if there is none.
    PushResult<T> push(T item, const std::stop_token& stop = {},
                       Deadline deadline = Deadline::never()) {
        if (!state_) return {QueueStatus::closed, std::move(item)};
        auto& state = *state_;
        std::unique_lock lock(state.mutex);
        const bool ready = state.has_room.wait_until(lock, stop, deadline.time(), [&] {
            return state.closed || state.items.size() < state.capacity;
        });
        cancelled_ = stop.stop_requested();
        if (state.closed) return {QueueStatus::closed, std::move(item)};
        if (cancelled_) {
            // This thread may have consumed a notification, so it passes one on.
            if (ready) state.has_room.notify_one();
            return {QueueStatus::cancelled, std::move(item)};
        }
        if (!ready) return {QueueStatus::timed_out, std::move(item)};
        state.items.push_back(std::move(item));
        state.has_items.notify_one();
        return {QueueStatus::done, std::nullopt};
    }

    /// Leaves the queue, and records that this producer has pushed all its items.
    void finish() { leave({}); }
    /// Leaves the queue, and records the message for the consumers. Other producers continue.
    void fail(std::string message) { leave({Kind::failed, std::move(message)}); }

    /// Returns nullopt while the queue is open, and after this handle has left.
    std::optional<CloseReason> close_reason() const {
        return state_ ? state_->close_reason() : std::nullopt;
    }

private:
    using Kind = CloseReason::Kind;
    friend struct Queue<T>;

    explicit Producer(std::shared_ptr<detail::QueueState<T>> state) : state_(std::move(state)) {
        if (!state_) return;
        const std::lock_guard lock(state_->mutex);
        ++state_->producers;
    }

    void leave(CloseReason why) {
        const auto state = std::exchange(state_, nullptr);
        if (!state) return;
        const std::lock_guard lock(state->mutex);
        state->note(std::move(why));
        if (--state->producers == 0) state->close();
    }

    std::shared_ptr<detail::QueueState<T>> state_;
    bool cancelled_ = false;
    int exceptions_ = std::uncaught_exceptions();
};

/// A consumer's handle. Destroying the last one closes the queue. Use a handle from one thread at a
/// time. One that was moved from acts as closed.
template <class T>
class Consumer {
public:
    Consumer(Consumer&&) noexcept = default;
    Consumer& operator=(Consumer&& other) noexcept {
        Consumer old(std::move(other));
        std::swap(state_, old.state_);
        return *this;
    }
    ~Consumer() {
        if (!state_) return;
        const std::lock_guard lock(state_->mutex);
        if (--state_->consumers > 0) return;
        state_->note({CloseReason::Kind::no_consumers, "the last consumer left"});
        state_->close();
    }

    /// Returns another consumer for the same queue.
    Consumer clone() const { return Consumer(state_); }

    /// Waits for the oldest item. A closed queue returns all its items before it returns `closed`.
    /// A stop request cancels the pop even if an item is ready. A deadline that has passed does
    /// not.
    PopResult<T> pop(const std::stop_token& stop = {}, Deadline deadline = Deadline::never()) {
        if (!state_) return {QueueStatus::closed, std::nullopt};
        auto& state = *state_;
        std::unique_lock lock(state.mutex);
        const bool ready = state.has_items.wait_until(
            lock, stop, deadline.time(), [&] { return state.closed || !state.items.empty(); });
        if (state.closed && state.items.empty()) return {QueueStatus::closed, std::nullopt};
        if (stop.stop_requested()) {
            if (ready) state.has_items.notify_one();
            return {QueueStatus::cancelled, std::nullopt};
        }
        if (!ready) return {QueueStatus::timed_out, std::nullopt};
        PopResult<T> result{QueueStatus::done, std::move(state.items.front())};
        state.items.pop_front();
        state.has_room.notify_one();
        return result;
    }

    /// Closes the queue, and records the message for the producers. Its items can still be popped.
    void fail(std::string message) {
        if (!state_) return;
        const std::lock_guard lock(state_->mutex);
        state_->note({CloseReason::Kind::failed, std::move(message)});
        state_->close();
    }

    /// Returns nullopt while the queue is open.
    std::optional<CloseReason> close_reason() const {
        return state_ ? state_->close_reason() : std::nullopt;
    }

private:
    friend struct Queue<T>;

    explicit Consumer(std::shared_ptr<detail::QueueState<T>> state) : state_(std::move(state)) {
        if (!state_) return;
        const std::lock_guard lock(state_->mutex);
        ++state_->consumers;
    }

    std::shared_ptr<detail::QueueState<T>> state_;
};

/// A new queue's first producer and first consumer. Each pushed item is popped at most once, in
/// the order of the pushes. Items that nobody popped are destroyed with the last handle.
template <class T>
struct Queue {
    /// Throws std::invalid_argument if `capacity` is 0.
    explicit Queue(std::size_t capacity)
        : Queue(std::make_shared<detail::QueueState<T>>(capacity)) {
        if (capacity == 0) throw std::invalid_argument("a queue's capacity must be at least 1");
    }

    Producer<T> producer;
    Consumer<T> consumer;

private:
    explicit Queue(const std::shared_ptr<detail::QueueState<T>>& state)
        : producer(state), consumer(state) {}
};

}  // namespace faultrun::components
