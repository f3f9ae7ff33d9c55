#include "components/pool/job_table.hpp"

#include <sys/eventfd.h>

#include <utility>

namespace faultrun::components::detail {

JobTable::JobTable(int max_attempts)
    : max_attempts_(max_attempts), wakeup_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!wakeup_) sys::throw_errno("pool: cannot make an eventfd");
}

// If the eventfd cannot be written or read, the supervisor only waits until its periodic check.
void JobTable::wake_supervisor() {
    ::eventfd_write(wakeup_.get(), 1);
}

void JobTable::clear_wakeup() {
    eventfd_t count = 0;
    ::eventfd_read(wakeup_.get(), &count);
}

// This must not lock: completing a job holds the mutex while it waits for this callback to return.
void JobTable::OnStop::operator()() const {
    job_table->stop_requested_ = true;
    job_table->wake_supervisor();
}

std::future<JobResult> JobTable::add(std::string job, const std::stop_token& stop) {
    auto text = std::make_shared<const std::string>(std::move(job));
    std::unique_lock lock(mutex_);
    const auto id = next_id_++;
    auto& entry = open_[id];
    auto future = entry.promise.get_future();
    if (closed_) {
        complete_locked(id, JobStatus::cancelled, "the pool is shut down");
    } else if (stop.stop_requested()) {
        complete_locked(id, JobStatus::cancelled, "a stop was requested");
    } else if (text->size() > max_message_bytes) {
        complete_locked(id, JobStatus::failed, "the job is over 1 GiB");
    } else {
        entry.text = std::move(text);
        entry.stop = stop;
        entry.on_stop.emplace(stop, OnStop{this});
        waiting_.insert(id);
        lock.unlock();
        wake_supervisor();
    }
    return future;
}

std::optional<Attempt> JobTable::start_next() {
    const std::lock_guard lock(mutex_);
    if (waiting_.empty()) return std::nullopt;
    const auto id = waiting_.extract(waiting_.begin()).value();
    auto& job = open_.at(id);
    ++job.attempts;
    return Attempt{id, job.text};
}

void JobTable::complete_locked(JobId id, JobStatus status, std::string text) {
    auto node = open_.extract(id);
    if (!node) return;
    waiting_.erase(id);
    JobResult result{.status = status, .attempts = node.mapped().attempts};
    (status == JobStatus::done ? result.value : result.error) = std::move(text);
    node.mapped().promise.set_value(std::move(result));
    if (open_.empty()) emptied_.notify_all();
}

void JobTable::complete(JobId id, JobStatus status, std::string text) {
    const std::lock_guard lock(mutex_);
    complete_locked(id, status, std::move(text));
}

void JobTable::retry_locked(JobId id, const std::string& why) {
    const auto job = open_.find(id);
    if (job == open_.end()) return;
    if (job->second.attempts >= max_attempts_) return complete_locked(id, JobStatus::lost, why);
    waiting_.insert(id);
}

void JobTable::retry(JobId id, const std::string& why) {
    const std::lock_guard lock(mutex_);
    retry_locked(id, why);
}

void JobTable::count_failed_start(const std::string& why) {
    const std::lock_guard lock(mutex_);
    for (const auto id : std::exchange(waiting_, {})) {
        ++open_.at(id).attempts;
        retry_locked(id, why);
    }
}

void JobTable::cancel_requested() {
    if (!stop_requested_.exchange(false)) return;
    const std::lock_guard lock(mutex_);
    for (auto next = open_.begin(); next != open_.end();) {
        const auto job = next++;
        if (job->second.stop.stop_requested()) {
            complete_locked(job->first, JobStatus::cancelled, "a stop was requested");
        }
    }
}

void JobTable::cancel_all(const std::string& why) {
    {
        const std::lock_guard lock(mutex_);
        closed_ = true;
        while (!open_.empty()) complete_locked(open_.begin()->first, JobStatus::cancelled, why);
    }
    wake_supervisor();
}

bool JobTable::is_open(JobId id) {
    const std::lock_guard lock(mutex_);
    return open_.contains(id);
}

bool JobTable::has_waiting() {
    const std::lock_guard lock(mutex_);
    return !waiting_.empty();
}

void JobTable::close_and_wait(Time deadline) {
    std::unique_lock lock(mutex_);
    closed_ = true;
    emptied_.wait_until(lock, deadline, [this] { return open_.empty(); });
}

bool JobTable::finished() {
    const std::lock_guard lock(mutex_);
    return closed_ && open_.empty();
}

}  // namespace faultrun::components::detail
