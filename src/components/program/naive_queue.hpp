// The textbook bounded queue on two semaphores. Its flaw: it has no notion of being closed, so
// a consumer cannot tell a slow producer from one that has left.
#pragma once

#include <semaphore.h>

#include <atomic>
#include <deque>
#include <mutex>
#include <utility>

namespace faultrun::components::program {

template <class T>
class NaiveQueue {
public:
    explicit NaiveQueue(unsigned capacity) {
        ::sem_init(&room_, 0, capacity);
        ::sem_init(&filled_, 0, 0);
    }
    NaiveQueue(const NaiveQueue&) = delete;
    NaiveQueue& operator=(const NaiveQueue&) = delete;
    ~NaiveQueue() {
        ::sem_destroy(&room_);
        ::sem_destroy(&filled_);
    }

    /// False if `cancelled` is set. A signal handler that sets it also ends the wait for room.
    bool push(T item, const std::atomic<bool>& cancelled) {
        while (!cancelled) {
            if (::sem_wait(&room_) < 0) continue;
            {
                const std::lock_guard lock(mutex_);
                items_.push_back(std::move(item));
            }
            ::sem_post(&filled_);
            return true;
        }
        return false;
    }

    T pop() {
        while (::sem_wait(&filled_) < 0) continue;
        std::unique_lock lock(mutex_);
        T item = std::move(items_.front());
        items_.pop_front();
        lock.unlock();
        ::sem_post(&room_);
        return item;
    }

private:
    sem_t room_{};
    sem_t filled_{};
    std::mutex mutex_;
    std::deque<T> items_;
};

}  // namespace faultrun::components::program
