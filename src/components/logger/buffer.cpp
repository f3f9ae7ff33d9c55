#include "components/logger/buffer.hpp"

#include "components/logger/events.hpp"
#include "components/logger/records.hpp"

namespace faultrun::components::detail {
namespace {

/// Writing starts well before the buffer is full, so that callers fill the rest meanwhile.
constexpr std::size_t chunks_per_buffer = 8;
/// This is roughly a chunk's bookkeeping, which matters when each record is flushed alone.
constexpr std::size_t chunk_overhead = 128;

}  // namespace

Buffer::Buffer(std::size_t capacity, Duration stall_timeout)
    : capacity_(capacity), stall_timeout_(stall_timeout) {
    append_record(open_, version_event(wall_time()));
    end_.bytes = used_ = open_.size();
    seal();
}

bool Buffer::has_room_for(std::string_view event) const {
    return used_ == 0 || used_ + event.size() + record_overhead <= capacity_;
}

bool Buffer::add(std::string_view event) {
    const bool opens = open_.empty();
    if (opens) opened_at_ = Clock::now();
    append_record(open_, event);
    used_ += event.size() + record_overhead;
    end_.bytes += event.size() + record_overhead;
    ++end_.records;
    if (open_.size() < capacity_ / chunks_per_buffer) return opens;
    seal();
    return true;
}

void Buffer::seal() {
    if (open_.empty()) return;
    // A copy has no spare capacity, and the open chunk keeps its own for the next records.
    sealed_.push_back(
        {std::make_shared<const std::string>(open_), end_, Clock::now() + stall_timeout_});
    used_ += chunk_overhead;
    open_.clear();
    if (open_.capacity() > capacity_ / 2) open_.shrink_to_fit();
}

void Buffer::make_overdue_by(Time time) {
    for (auto it = sealed_.rbegin(); it != sealed_.rend() && it->overdue_at > time; ++it) {
        it->overdue_at = time;
    }
}

void Buffer::release(Position safe) {
    while (!sealed_.empty() && sealed_.front().end.bytes <= safe.bytes) {
        used_ -= sealed_.front().bytes->size() + chunk_overhead;
        sealed_.pop_front();
    }
}

std::optional<Time> Buffer::open_since() const {
    return open_.empty() ? std::nullopt : std::optional(opened_at_);
}

Batch Buffer::batch() const {
    Batch batch{.range = {.offset = sealed_.front().end.bytes - sealed_.front().bytes->size()},
                .end = sealed_.back().end};
    for (const auto& chunk : sealed_) {
        batch.range.parts.emplace_back(*chunk.bytes);
        batch.owners.push_back(chunk.bytes);
    }
    return batch;
}

}  // namespace faultrun::components::detail
