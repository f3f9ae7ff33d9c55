// An asynchronous TensorBoard logger that keeps working when its log folder fails.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "faultrun/components/deadline.hpp"

namespace faultrun::components {

struct LoggerOptions {
    /// The folder that TensorBoard reads. It is created if it is missing.
    std::string folder;
    /// The folder that holds records while `folder` fails. It is created if it is missing. Put it
    /// on another disk, and do not share it: a logger moves all records there into its `folder`.
    std::string spool;
    /// The mount point that `folder` is under. Nothing is created there unless it is mounted. The
    /// default is the mount point that `folder` is under at the first write.
    std::string mount;

    /// The memory limit for records that are not yet synced in the folder or the spool.
    std::size_t buffer_bytes = std::size_t{8} << 20;
    /// The spool counts as full when it would grow beyond this size.
    std::uint64_t max_spool_bytes = std::uint64_t{1} << 30;
    /// Without a flush, a record waits this long to be written.
    std::chrono::milliseconds flush_interval{1000};
    /// Records go to the spool once a write to the folder has been blocked for this long.
    std::chrono::milliseconds stall_timeout{2000};
    /// The longest pause between two tries of a failing folder or spool.
    std::chrono::milliseconds max_backoff{5000};
};

/// Each record given to the logger is in exactly one of the first four counts.
struct LoggerStatus {
    std::uint64_t written = 0;  ///< Synced in the folder.
    std::uint64_t spooled = 0;  ///< Synced in the spool, and not yet in the folder.
    std::uint64_t pending = 0;  ///< In memory only.
    std::uint64_t dropped = 0;  ///< Discarded or lost.
    /// The bytes in the spool that have yet to reach the folder, including earlier loggers'.
    std::uint64_t spool_bytes = 0;
    std::string folder_error;  ///< Why the last try of the folder failed, or empty.
    std::string spool_error;   ///< The same for the spool.

    /// Returns the counts and the errors as one readable line.
    std::string describe() const;
};

enum class FlushResult {
    safe,        ///< Every record logged before the call is safe.
    incomplete,  ///< They are safe, except for any that this logger has ever dropped.
    timed_out,   ///< Some are still in memory only. The logger keeps trying.
};

/// A record is *safe* once it is synced in the folder or in the spool. A safe record reaches the
/// folder exactly once and in order: through this logger or, however this process ends, through
/// the next one with the same folder and spool.
///
/// Any thread may call any member. No member does file I/O on the caller's thread, throws for an
/// I/O error, or changes the caller's signal settings. A child made by fork must neither use nor
/// destroy the logger.
class Logger {
public:
    /// Throws std::invalid_argument for invalid options, and std::system_error if it cannot start
    /// its threads. A folder or spool that fails from the start is not an error.
    explicit Logger(LoggerOptions options);
    Logger(const Logger&) = delete;
    Logger& operator=(const Logger&) = delete;
    /// If close was not called, closes within 10 seconds and reports dropped records on stderr.
    ~Logger();

    /// Returns false if the record was dropped, because the logger is closed or the buffer stays
    /// full. Waits for room for at most twice `stall_timeout`. After such a wait has timed out,
    /// calls do not wait again until there has been room.
    bool scalar(std::string_view tag, std::int64_t step, float value);
    /// Logs a serialised tensorflow.Event of any kind. It waits and returns as `scalar` does.
    bool event(std::string_view serialised);

    /// Waits until the records logged so far are safe, or until the deadline.
    [[nodiscard]] FlushResult flush(Deadline deadline);

    /// Flushes, moves the spool's records to the folder unless that keeps failing, and stops, all
    /// by the deadline. Records that are not safe by then count as dropped, though a stalled write
    /// may still store them. Later calls return the same final status.
    [[nodiscard]] LoggerStatus close(Deadline deadline);

    LoggerStatus status() const;

private:
    class Core;
    std::shared_ptr<Core> core_;
};

}  // namespace faultrun::components
