// The records that are in memory only. Not thread-safe.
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

/// Sealed records on their way to a file. It shares their memory, for a write that stalls.
struct Batch {
    ByteRange range;
    Position end;
    std::vector<std::shared_ptr<const std::string>> owners;
};

/// Records gather in an open chunk. Sealing that chunk makes them due to be written.
class Buffer {
public:
    /// Begins the stream with its version record. `patience` is how long the folder gets for a
    /// sealed chunk before it is overdue.
    Buffer(std::size_t capacity, Duration stall_timeout);

    /// An event larger than the capacity has room only in an empty buffer.
    bool has_room_for(std::string_view event) const;
    /// True if there is news for the writers: a chunk was opened or sealed.
    bool add(std::string_view event);
    void seal();
    /// Makes all sealed chunks overdue by `time` at the latest.
    void make_overdue_by(Time time);
    /// Lets go of the chunks up to `safe`.
    void release(Position safe);

    Position end() const { return end_; }
    std::optional<Time> open_since() const;
    bool has_sealed() const { return !sealed_.empty(); }
    /// The next two need a sealed chunk.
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
