#include <unistd.h>

#include <algorithm>
#include <stdexcept>
#include <system_error>

#include "components/background.hpp"
#include "components/logger/core.hpp"

namespace faultrun::components {
namespace {

constexpr std::chrono::milliseconds first_backoff(10);
/// A segment is read whole to be drained, and frees its disk space only then.
constexpr std::uint64_t segment_bytes = 1 << 20;
/// Each stuck thread keeps a batch in memory, so their number is limited.
constexpr int max_folder_threads = 4;
/// A logger that has just died may hold the spool's lock for a moment longer.
constexpr int max_lock_tries = 3;
/// A step returns this when it has done some work, so that the next step follows without a wait.
constexpr Time immediately{};

Time never() {
    return Clock::now() + forever;
}

/// Runs `action` without the mutex. Returns its error, or an empty string.
std::string attempt(std::unique_lock<std::mutex>& lock, const std::function<void()>& action) {
    std::string error;
    lock.unlock();
    try {
        action();
    } catch (const std::exception& failure) {
        error = failure.what();
    }
    lock.lock();
    return error;
}

}  // namespace

void detail::Health::record(std::string last_error, Duration max_backoff) {
    error = std::move(last_error);
    busy_since.reset();
    if (!failing()) return reset_backoff();
    const Duration backoff = first_backoff * (1 << std::min(failures, 20));
    retry_at = Clock::now() + std::min(backoff, max_backoff);
    failures = std::min(failures + 1, 1000);
}

void Logger::Core::start() {
    const Lock lock(mutex_);
    try {
        detail::start_background("logger-spool",
                                 [self = shared_from_this()] { self->run_spool_thread(); });
        spool_thread_runs_ = true;
        start_folder_thread();
    } catch (...) {
        stopped_ = true;
        throw;
    }
}

/// Both threads call this, as either may be stuck.
Time Logger::Core::seal_when_due() {
    const auto since = buffer_.open_since();
    if (!since) return never();
    if (Clock::now() < *since + options_.flush_interval) return *since + options_.flush_interval;
    buffer_.seal();
    work_.notify_all();
    return never();
}

void Logger::Core::advance_safe(detail::Position position) {
    if (position.bytes <= safe_.bytes) return;
    safe_ = position;
    buffer_.release(safe_);
    room_timed_out_ = false;
}

/// A segment that is being appended to is kept until that write has returned.
void Logger::Core::retire_drained_segments() {
    while (!segments_.empty() && !segments_.front().inherited &&
           segments_.front().end.bytes <= written_.bytes &&
           segments_.front().segment != appending_) {
        drained_.push_back(segments_.front().segment);
        segments_.pop_front();
    }
}

void Logger::Core::start_folder_thread() {
    detail::start_background("logger-folder", [self = shared_from_this(), id = folder_thread_ + 1] {
        Lock lock(self->mutex_);
        while (!self->stopped_ && self->folder_thread_ == id) {
            const auto seal_at = self->seal_when_due();
            const auto wake_at = self->folder_step(lock);
            if (wake_at != immediately) self->work_.wait_until(lock, std::min(seal_at, wake_at));
        }
        --self->folder_threads_;
        self->work_.notify_all();
    });
    ++folder_thread_;
    ++folder_threads_;
}

Time Logger::Core::folder_step(Lock& lock) {
    const auto now = Clock::now();
    const auto waiting =
        std::find_if(segments_.begin(), segments_.end(), [this](const auto& segment) {
            return segment.inherited ||
                   segment.end.bytes > std::max(written_.bytes, segment.segment.base);
        });
    if (waiting == segments_.end() && !buffer_.has_sealed()) return never();
    if (now < folder_health_.retry_at) return folder_health_.retry_at;

    if (waiting != segments_.end()) {
        drain_segment(lock, detail::SpoolSegment(*waiting));
    } else {
        // Earlier loggers' records are written first, because once TensorBoard has seen a newer
        // file, it may never read an older one again.
        const bool may_inherit = !spool_locked_ && spool_health_.failures < max_lock_tries;
        if (may_inherit && written_.bytes == 0 && now < buffer_.overdue_at()) {
            return buffer_.overdue_at();
        }
        write_to_folder(lock);
    }
    retire_drained_segments();
    work_.notify_all();
    progress_.notify_all();
    return immediately;
}

bool Logger::Core::try_folder(Lock& lock, const std::function<void(detail::Folder&)>& write) {
    const int id = folder_thread_;
    auto folder = folder_;
    folder_health_.busy_since = Clock::now();
    // The spool's thread is woken so that it can detect whether this write stalls.
    work_.notify_all();
    auto error = attempt(lock, [&] { write(folder); });
    const bool done = error.empty();
    if (done && folder_.mount.empty()) folder_.mount = folder.mount;
    if (id == folder_thread_) {
        folder_.current = folder.current;
        folder_health_.record(std::move(error), options_.max_backoff);
    }
    return done;
}

void Logger::Core::drain_segment(Lock& lock, const detail::SpoolSegment& segment) {
    const auto from =
        segment.inherited ? detail::Position{.bytes = segment.segment.base} : written_;
    std::uint64_t lost = 0;
    const auto copy = [&](auto& folder) { lost = drain(options_.spool, segment, from, folder); };
    if (!try_folder(lock, copy)) return;

    // A thread that was stuck may find that its successor has done the same already.
    if (!segment.inherited) {
        if (written_.bytes != from.bytes) return;
        written_ = segment.end;
        corrupt_ += lost;
    } else if (!segments_.empty() && segments_.front().segment == segment.segment) {
        drained_.push_back(segment.segment);
        segments_.pop_front();
        corrupt_inherited_ += lost;
    }
}

void Logger::Core::write_to_folder(Lock& lock) {
    const auto batch = buffer_.batch();
    if (!try_folder(lock, [&](auto& folder) { folder.write(stream_, batch.range); })) return;
    if (batch.end.bytes > written_.bytes) written_ = batch.end;
    advance_safe(batch.end);
}

/// A call that hangs on a dead connection may never return, even when new calls work again.
Time Logger::Core::replace_stuck_folder_thread() {
    if (!folder_health_.busy_since || folder_threads_ >= max_folder_threads) return never();
    const auto due = *folder_health_.busy_since + options_.stall_timeout * (1 << folder_threads_);
    if (Clock::now() < due) return due;
    try {
        start_folder_thread();
    } catch (const std::system_error&) {
        return Clock::now() + options_.max_backoff;
    }
    folder_health_.record("a write has stalled", options_.max_backoff);
    return never();
}

void Logger::Core::run_spool_thread() {
    sys::Fd spool_lock;
    Lock lock(mutex_);
    while (!stopped_) {
        const auto timer_at = std::min(seal_when_due(), replace_stuck_folder_thread());
        const auto wake_at = spool_step(lock, spool_lock);
        if (wake_at != immediately) work_.wait_until(lock, std::min(timer_at, wake_at));
    }
    attempt(lock, [&] { spool_lock.reset(); });
    spool_thread_runs_ = false;
    progress_.notify_all();
}

Time Logger::Core::spool_step(Lock& lock, sys::Fd& spool_lock) {
    if (!drained_.empty()) {
        remove_segment(lock);
    } else if (!spool_locked_) {
        if (Clock::now() < spool_health_.retry_at) return spool_health_.retry_at;
        lock_spool(lock, spool_lock);
    } else {
        if (!buffer_.has_sealed()) return never();
        auto due = folder_health_.failing() ? immediately : buffer_.overdue_at();
        if (const auto since = folder_health_.busy_since) {
            due = std::min(due, *since + options_.stall_timeout);
        }
        due = std::max(due, spool_health_.retry_at);
        if (Clock::now() < due) return due;
        write_to_spool(lock);
    }
    work_.notify_all();
    progress_.notify_all();
    return immediately;
}

bool Logger::Core::try_spool(Lock& lock, const std::function<void()>& action) {
    spool_health_.busy_since = Clock::now();
    auto error = attempt(lock, action);
    spool_health_.record(std::move(error), options_.max_backoff);
    return !spool_health_.failing();
}

void Logger::Core::lock_spool(Lock& lock, sys::Fd& spool_lock) {
    detail::LockedSpool found;
    if (!try_spool(lock, [&] { found = detail::lock_spool(options_.spool); })) return;
    spool_lock = std::move(found.lock);
    spool_locked_ = true;
    segments_.assign(found.segments.begin(), found.segments.end());
    if (folder_.mount.empty() && !found.mount.empty() &&
        detail::is_within(folder_.path, found.mount)) {
        folder_.mount = found.mount;
    }
}

void Logger::Core::write_to_spool(Lock& lock) {
    const auto batch = buffer_.batch();
    const auto start = batch.range.offset;
    std::uint64_t size = batch.end.bytes - start;
    for (const auto& segment : segments_) size += segment.size();
    if (size > options_.max_spool_bytes) {
        return spool_health_.record(options_.spool + " has reached max_spool_bytes",
                                    options_.max_backoff);
    }

    // After a failure the last segment may be missing or unwritable, so a new one is started.
    const auto* last = segments_.empty() ? nullptr : &segments_.back();
    const bool can_append =
        last != nullptr && !last->inherited && last->end.bytes == start &&
        (last->size() == 0 || (last->size() < segment_bytes && !spool_health_.failing()));
    // The segment is listed before it is written, so that a failed write's file is deleted too.
    if (!can_append) segments_.push_back({{stream_, start}, safe_});

    const auto segment = segments_.back().segment;
    const auto mount = folder_.mount;
    appending_ = segment;
    if (try_spool(lock,
                  [&] { detail::write_to_spool(options_.spool, segment, batch.range, mount); })) {
        segments_.back().end = batch.end;
        advance_safe(batch.end);
    }
    appending_.reset();
    retire_drained_segments();
}

/// A segment that cannot be deleted does no harm: the next logger drains it again, to no effect.
void Logger::Core::remove_segment(Lock& lock) {
    const auto path = options_.spool + '/' + drained_.front().file_name();
    attempt(lock, [&] { ::unlink(path.c_str()); });
    drained_.pop_front();
}

}  // namespace faultrun::components
