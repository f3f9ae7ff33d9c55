// What a logger's callers and its two writing threads share.
//
//   0 ........ written_ ........ safe_ ........ buffer_.end()
//     folder            spool          memory
//
// One thread writes to the folder and one to the spool, so that either can stall and leave the
// other working. Neither holds the mutex during a system call on a file.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

#include "components/logger/buffer.hpp"
#include "faultrun/components/logger.hpp"

namespace faultrun::components {
namespace detail {

/// The recent failures of the folder or the spool, and when to retry.
struct Health {
    std::string error;  ///< The last try's error, or empty.
    int failures = 0;   ///< The number of consecutive failures.
    Time retry_at;
    std::optional<Time> busy_since;

    bool failing() const { return !error.empty(); }
    void record(std::string last_error, Duration max_backoff);
    void reset_backoff() {
        failures = 0;
        retry_at = {};
    }
};

}  // namespace detail

class Logger::Core : public std::enable_shared_from_this<Core> {
public:
    explicit Core(LoggerOptions options);
    void start();

    bool add(std::string_view event);
    FlushResult flush(Time deadline);
    LoggerStatus close(Time deadline);
    LoggerStatus status();
    bool closed();

private:
    using Lock = std::unique_lock<std::mutex>;

    // These run on the callers' threads, and are in logger.cpp.
    bool wait_for_room(Lock& lock, std::string_view event);
    void make_due(Time deadline);
    bool nothing_left_to_try() const;
    LoggerStatus current_status() const;

    // The writing threads are in writers.cpp. A step does one task, or returns when to wake up.
    void start_folder_thread();
    Time folder_step(Lock& lock);
    bool try_folder(Lock& lock, const std::function<void(detail::Folder&)>& write);
    void drain_segment(Lock& lock, const detail::SpoolSegment& segment);
    void write_to_folder(Lock& lock);

    void run_spool_thread();
    Time spool_step(Lock& lock, sys::Fd& spool_lock);
    bool try_spool(Lock& lock, const std::function<void()>& action);
    void lock_spool(Lock& lock, sys::Fd& spool_lock);
    void write_to_spool(Lock& lock);
    void remove_segment(Lock& lock);
    Time replace_stuck_folder_thread();

    Time seal_when_due();
    void retire_drained_segments();
    void advance_safe(detail::Position position);

    const LoggerOptions options_;
    const std::string stream_ = detail::new_stream_name();

    std::mutex mutex_;
    std::condition_variable work_;      ///< The writing threads wait on this.
    std::condition_variable progress_;  ///< The callers wait on this.

    detail::Buffer buffer_;
    detail::Position written_;
    detail::Position safe_;
    std::uint64_t refused_ = 0;            ///< Records that never entered the stream.
    std::uint64_t corrupt_ = 0;            ///< This stream's records that were lost in the spool.
    std::uint64_t corrupt_inherited_ = 0;  ///< The same for earlier loggers' streams.
    bool room_timed_out_ = false;

    detail::Folder folder_;
    detail::Health folder_health_;
    int folder_thread_ = 0;  ///< The active thread's number. Earlier threads are stuck.
    int folder_threads_ = 0;

    detail::Health spool_health_;
    bool spool_locked_ = false;
    bool spool_thread_runs_ = false;
    std::deque<detail::SpoolSegment> segments_;  ///< Waiting to be drained, oldest first.
    std::deque<detail::Segment> drained_;        ///< Waiting to be deleted.
    std::optional<detail::Segment> appending_;   ///< The segment that is being written.

    bool closing_ = false;
    bool stopped_ = false;
    LoggerStatus final_status_;  ///< This is valid once `stopped_` is set.
};

}  // namespace faultrun::components
