// The buffer of records that are in memory only. It is not thread-safe.
#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "components/logger/spool.hpp"
#include "sys/time.hpp"

namespace faultrun::components::detail {

/// Sealed records to be written. A batch shares their memory, so a stalled write can keep using it.
struct Batch {
    ByteRange range;
    Position end;
    std::vector<std::shared_ptr<const std::string>> owners;
};

/// Records gather in an open chunk. Sealing that chunk makes them due to be written.
class Buffer {
public:
    /// Begins the stream with its version record. A sealed chunk that the folder has not taken
    /// within `stall_timeout` is overdue, and goes to the spool.
    Buffer(std::size_t capacity, Duration stall_timeout);

    /// An event larger than the capacity has room only in an empty buffer.
    bool has_room_for(std::string_view event) const;
    /// Returns true if a chunk was opened or sealed, so that the writing threads must be woken.
    bool add(std::string_view event);
    void seal();
    /// Makes all sealed chunks overdue by `time` at the latest.
    void make_overdue_by(Time time);
    /// Frees the chunks up to `safe`.
    void release(Position safe);

    Position end() const { return end_; }
    std::optional<Time> open_since() const;
    bool has_sealed() const { return !sealed_.empty(); }
    /// `overdue_at` and `batch` require a sealed chunk.
    Time overdue_at() const { return sealed_.front().overdue_at; }
    Batch batch() const;

private:
    struct Chunk {
        std::shared_ptr<const std::string> bytes;
        Position end;
        Time overdue_at;
    };

    std::size_t capacity_;
    Duration stall_timeout_;
    std::size_t used_ = 0;
    std::string open_;
    Time opened_at_;
    std::deque<Chunk> sealed_;
    Position end_;
};

}  // namespace faultrun::components::detail
