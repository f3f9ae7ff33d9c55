// An asynchronous TensorBoard logger that outlives the failures of its folder.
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
    /// Where TensorBoard looks. Made if it is missing.
    std::string folder;
    /// Where records wait while `folder` fails. Put it on another disk, and give each folder its
    /// own: a logger moves all that it finds there into its `folder`. Made if it is missing.
    std::string spool;
    /// A mount point that `folder` lies under. Nothing is created there unless it is mounted.
    /// Default: the one that `folder` is under when it is first written.
    std::string mount;

    /// Memory for records that are not safe yet.
    std::size_t buffer_bytes = std::size_t{8} << 20;
    /// The spool counts as full beyond this.
    std::uint64_t max_spool_bytes = std::uint64_t{1} << 30;
    /// Without a flush, a record waits this long to be written.
    std::chrono::milliseconds flush_interval{1000};
    /// The spool takes over from a folder that has not answered for this long.
    std::chrono::milliseconds stall_timeout{2000};
    /// The longest pause between two tries of a failing folder or spool.
    std::chrono::milliseconds max_backoff{5000};
};

/// Each record given to the logger is in exactly one of the first four counts.
struct LoggerStatus {
    std::uint64_t written = 0;  ///< Synced in the folder.
    std::uint64_t spooled = 0;  ///< Synced in the spool, and on their way to the folder.
    std::uint64_t pending = 0;  ///< In memory only.
    std::uint64_t dropped = 0;  ///< Given up.
    /// What the spool still holds for the folder, with what earlier loggers left there.
    std::uint64_t spool_bytes = 0;
    std::string folder_error;  ///< Why the last try of the folder failed, or empty.
    std::string spool_error;   ///< The same for the spool.

    /// One line for a person.
    std::string describe() const;
};

enum class FlushResult {
    safe,        ///< Every record logged before the call is safe.
    incomplete,  ///< The same, but for those that this logger has dropped since it was made.
    timed_out,   ///< Some are still in memory only. The logger keeps trying.
};

/// A record is *safe* once it is synced in the folder or in the spool. A safe record reaches the
/// folder exactly once and in order: through this logger or, however this process ends, through
/// the next one with the same folder and spool.
///
/// Any thread may call any member. None touches a file, throws for a failure of one, or changes
/// the caller's signal settings. A child made by fork must neither use nor destroy the logger.
class Logger {
public:
    /// Throws std::invalid_argument for senseless options, and std::system_error if it cannot
    /// start its threads. A folder or spool that fails from the start is no error.
    explicit Logger(LoggerOptions options);
    Logger(const Logger&) = delete;
    Logger& operator=(const Logger&) = delete;
    /// Unless close was called: closes within 10 seconds, and reports drops on stderr.
    ~Logger();

    /// False if the record was dropped: the logger is closed, or the buffer is full and neither
    /// folder nor spool makes room. Waits for room for at most twice `stall_timeout`, and after
    /// one such wait in vain not again until there is room.
    bool scalar(std::string_view tag, std::int64_t step, float value);
    /// The same for a serialised tensorflow.Event of any kind.
    bool event(std::string_view serialised);

    /// Waits until the records logged so far are safe, or until the deadline.
    [[nodiscard]] FlushResult flush(Deadline deadline);

    /// Flushes, drains the spool unless the folder keeps failing, and stops, all by the deadline.
    /// Records not safe by then count as dropped, though a stalled write may yet land them.
    /// Later calls return the same final status.
    [[nodiscard]] LoggerStatus close(Deadline deadline);

    LoggerStatus status() const;

private:
    class Core;
    std::shared_ptr<Core> core_;
};

}  // namespace faultrun::components
