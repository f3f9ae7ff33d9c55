#include "components/program/naive_logger.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <ctime>
#include <filesystem>

#include "components/logger/events.hpp"
#include "components/logger/records.hpp"

namespace faultrun::components::program {

constexpr std::size_t max_queued = 10;

NaiveLogger::NaiveLogger(const std::string& folder)
    : path_(fmt::format("{}/events.out.tfevents.{}.{}", folder, std::time(nullptr), ::getpid())) {
    std::filesystem::create_directories(folder);
    file_ = sys::open_file(path_, O_WRONLY | O_CREAT | O_APPEND);
    add(detail::version_event(detail::wall_time()));
    writer_ = std::thread([this] { write_records(); });
}

NaiveLogger::~NaiveLogger() {
    {
        const std::lock_guard lock(mutex_);
        closing_ = true;
    }
    changed_.notify_all();
    writer_.join();
}

void NaiveLogger::scalar(std::string_view tag, std::int64_t step, float value) {
    std::string event;
    detail::encode_scalar(event, {tag, step, value}, detail::wall_time());
    add(event);
}

void NaiveLogger::flush() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return error_ || records_.empty(); });
    if (error_) std::rethrow_exception(error_);
}

void NaiveLogger::add(std::string_view event) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return error_ || records_.size() < max_queued; });
    if (error_) std::rethrow_exception(error_);
    detail::append_record(records_.emplace_back(), event);
    changed_.notify_all();
}

void NaiveLogger::write_records() {
    try {
        for (;;) {
            std::unique_lock lock(mutex_);
            changed_.wait(lock, [this] { return closing_ || !records_.empty(); });
            if (records_.empty()) return;
            const auto record = records_.front();
            lock.unlock();
            sys::write_all(file_.get(), record, path_);
            lock.lock();
            records_.pop_front();
            changed_.notify_all();
        }
    } catch (const std::exception&) {
        const std::lock_guard lock(mutex_);
        error_ = std::current_exception();
        changed_.notify_all();
    }
}

}  // namespace faultrun::components::program
