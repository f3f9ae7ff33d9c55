#include <fmt/core.h>

#include <cstdio>
#include <filesystem>
#include <stdexcept>

#include "components/logger/core.hpp"
#include "components/logger/events.hpp"
#include "sys/text.hpp"

namespace faultrun::components {
namespace {

constexpr std::chrono::seconds destructor_timeout(10);
/// One error may be transient, but close should not wait until its deadline for a lost folder.
constexpr int tries_at_close = 4;

/// Paths are made absolute, so that chdir or a working directory on a lost mount has no effect.
std::string absolute_path(const std::string& path) {
    std::filesystem::path result;
    for (const auto& part : std::filesystem::absolute(path)) {
        if (!part.empty() && part != ".") result /= part;
    }
    return result;
}

void require(bool condition, const std::string& message) {
    if (!condition) throw std::invalid_argument("logger: " + sys::printable(message));
}

LoggerOptions checked(LoggerOptions options) {
    require(!options.folder.empty(), "no folder is given");
    require(!options.spool.empty(), "no spool is given");
    options.folder = absolute_path(options.folder);
    options.spool = absolute_path(options.spool);
    require(!detail::is_within(options.spool, options.folder),
            "the spool " + options.spool + " is inside the folder, and would fail with it");
    if (!options.mount.empty()) {
        options.mount = absolute_path(options.mount);
        require(detail::is_within(options.folder, options.mount),
                "the folder " + options.folder + " is not under the mount " + options.mount);
    }
    require(options.buffer_bytes > 0, "buffer_bytes must be above 0");
    for (const auto time : {options.flush_interval, options.stall_timeout, options.max_backoff}) {
        require(time.count() > 0 && time <= std::chrono::days(365),
                "flush_interval, stall_timeout and max_backoff must be from 1 ms to a year");
    }
    return options;
}

}  // namespace

std::string LoggerStatus::describe() const {
    auto line = fmt::format("{} records written, {} spooled, {} pending, {} dropped", written,
                            spooled, pending, dropped);
    if (!folder_error.empty()) line += "; folder: " + folder_error;
    if (!spool_error.empty()) line += "; spool: " + spool_error;
    return sys::printable(line);
}

Logger::Core::Core(LoggerOptions options)
    : options_(checked(std::move(options))),
      buffer_(options_.buffer_bytes, options_.stall_timeout),
      folder_{.path = options_.folder, .mount = options_.mount} {}

bool Logger::Core::add(std::string_view event) {
    Lock lock(mutex_);
    if (closing_ || (!buffer_.has_room_for(event) && !wait_for_room(lock, event))) {
        ++refused_;
        return false;
    }
    if (buffer_.add(event)) work_.notify_all();
    return true;
}

bool Logger::Core::wait_for_room(Lock& lock, std::string_view event) {
    const auto deadline = Clock::now() + 2 * options_.stall_timeout;
    while (!closing_ && !buffer_.has_room_for(event)) {
        if (buffer_.open_since()) make_due(deadline);
        const bool both_failing = folder_health_.failures > 1 && spool_health_.failures > 1;
        if (both_failing || room_timed_out_) return false;
        room_timed_out_ |= progress_.wait_until(lock, deadline) == std::cv_status::timeout &&
                           !buffer_.has_room_for(event);
    }
    return !closing_;
}

void Logger::Core::make_due(Time deadline) {
    buffer_.seal();
    // The folder gets half of the time, so that the spool can still meet the deadline.
    const auto now = Clock::now();
    if (deadline > now) buffer_.make_overdue_by(now + (deadline - now) / 2);
    work_.notify_all();
}

FlushResult Logger::Core::flush(Time deadline) {
    Lock lock(mutex_);
    const auto wanted = buffer_.end();
    const auto reached = [&] { return safe_.records >= wanted.records; };
    make_due(deadline);
    progress_.wait_until(lock, deadline, [&] { return stopped_ || reached(); });
    if (!stopped_ && !reached()) return FlushResult::timed_out;
    const auto dropped =
        refused_ + (stopped_ ? final_status_.dropped : corrupt_ + corrupt_inherited_);
    return dropped == 0 ? FlushResult::safe : FlushResult::incomplete;
}

bool Logger::Core::nothing_left_to_try() const {
    if (safe_.records < buffer_.end().records) return false;
    const bool spool_given_up = spool_health_.failures >= tries_at_close;
    if (!spool_given_up && (!spool_locked_ || !drained_.empty())) return false;
    return folder_health_.failures >= tries_at_close ||
           (segments_.empty() && !buffer_.has_sealed());
}

LoggerStatus Logger::Core::close(Time deadline) {
    Lock lock(mutex_);
    if (!std::exchange(closing_, true)) {
        folder_health_.reset_backoff();
        spool_health_.reset_backoff();
        progress_.notify_all();
    }
    make_due(deadline);
    progress_.wait_until(lock, deadline, [this] { return stopped_ || nothing_left_to_try(); });
    if (!stopped_) {
        final_status_ = current_status();
        final_status_.dropped += std::exchange(final_status_.pending, 0);
        refused_ = 0;
        stopped_ = true;
        work_.notify_all();
        progress_.notify_all();
        // The spool's thread holds the lock that the next logger needs.
        progress_.wait_until(lock, deadline, [this] { return !spool_thread_runs_; });
    }
    return current_status();
}

LoggerStatus Logger::Core::current_status() const {
    if (stopped_) {
        auto status = final_status_;
        status.dropped += refused_;
        return status;
    }
    const auto error_of = [&](const detail::Health& health) {
        if (health.failing() || !health.busy_since) return health.error;
        const auto waited = Clock::now() - *health.busy_since;
        if (waited < options_.stall_timeout && !closing_) return std::string();
        return fmt::format("no answer for {:.1f} s", seconds(waited));
    };
    LoggerStatus status{.written = written_.records - corrupt_,
                        .spooled = safe_.records - written_.records,
                        .pending = buffer_.end().records - safe_.records,
                        .dropped = refused_ + corrupt_ + corrupt_inherited_,
                        .folder_error = error_of(folder_health_),
                        .spool_error = error_of(spool_health_)};
    for (const auto& segment : segments_) status.spool_bytes += segment.size();
    return status;
}

LoggerStatus Logger::Core::status() {
    const Lock lock(mutex_);
    return current_status();
}

bool Logger::Core::closed() {
    const Lock lock(mutex_);
    return closing_;
}

Logger::Logger(LoggerOptions options) : core_(std::make_shared<Core>(std::move(options))) {
    core_->start();
}

Logger::~Logger() {
    if (core_->closed()) return;
    try {
        const auto last = close(destructor_timeout);
        if (last.dropped > 0) std::fprintf(stderr, "logger: %s\n", last.describe().c_str());
    } catch (const std::exception& error) {
        std::fprintf(stderr, "logger: cannot close: %s\n", error.what());
    }
}

bool Logger::scalar(std::string_view tag, std::int64_t step, float value) {
    std::string event;
    detail::encode_scalar(event, {tag, step, value}, detail::wall_time());
    return core_->add(event);
}

bool Logger::event(std::string_view serialised) {
    return core_->add(serialised);
}

FlushResult Logger::flush(Deadline deadline) {
    return core_->flush(deadline.time());
}

LoggerStatus Logger::close(Deadline deadline) {
    return core_->close(deadline.time());
}

LoggerStatus Logger::status() const {
    return core_->status();
}

}  // namespace faultrun::components
