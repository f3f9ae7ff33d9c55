#include "components/pool/ledger.hpp"

#include <sys/eventfd.h>

#include <utility>

namespace faultrun::components::detail {

Ledger::Ledger(int max_attempts)
    : max_attempts_(max_attempts), news_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!news_) sys::throw_errno("pool: cannot make an eventfd");
}

// A failure of either only delays the supervisor until its next routine look.
void Ledger::announce() {
    ::eventfd_write(news_.get(), 1);
}

void Ledger::clear_news() {
    eventfd_t count = 0;
    ::eventfd_read(news_.get(), &count);
}

// Takes no lock: settling a job waits, with the mutex held, for its callback to return.
void Ledger::OnStop::operator()() const {
    ledger->stop_requested_ = true;
    ledger->announce();
}

std::future<JobResult> Ledger::add(std::string job, const std::stop_token& stop) {
    auto text = std::make_shared<const std::string>(std::move(job));
    std::unique_lock lock(mutex_);
    const auto id = next_id_++;
    auto& entry = open_[id];
    auto future = entry.promise.get_future();
    if (closed_) {
        settle_locked(id, JobStatus::cancelled, "the pool is shut down");
    } else if (stop.stop_requested()) {
        settle_locked(id, JobStatus::cancelled, "a stop was requested");
    } else if (text->size() > max_message_bytes) {
        settle_locked(id, JobStatus::failed, "the job is over 1 GiB");
    } else {
        entry.text = std::move(text);
        entry.stop = stop;
        entry.on_stop.emplace(stop, OnStop{this});
        waiting_.insert(id);
        lock.unlock();
        announce();
    }
    return future;
}

std::optional<Attempt> Ledger::start_next() {
    const std::lock_guard lock(mutex_);
    if (waiting_.empty()) return std::nullopt;
    const auto id = waiting_.extract(waiting_.begin()).value();
    auto& job = open_.at(id);
    ++job.attempts;
    return Attempt{id, job.text};
}

void Ledger::settle_locked(JobId id, JobStatus status, std::string text) {
    auto node = open_.extract(id);
    if (!node) return;
    waiting_.erase(id);
    JobResult result{.status = status, .attempts = node.mapped().attempts};
    (status == JobStatus::done ? result.value : result.error) = std::move(text);
    node.mapped().promise.set_value(std::move(result));
    if (open_.empty()) emptied_.notify_all();
}

void Ledger::settle(JobId id, JobStatus status, std::string text) {
    const std::lock_guard lock(mutex_);
    settle_locked(id, status, std::move(text));
}

void Ledger::retry_locked(JobId id, const std::string& why) {
    const auto job = open_.find(id);
    if (job == open_.end()) return;
    if (job->second.attempts >= max_attempts_) return settle_locked(id, JobStatus::lost, why);
    waiting_.insert(id);
}

void Ledger::retry(JobId id, const std::string& why) {
    const std::lock_guard lock(mutex_);
    retry_locked(id, why);
}

void Ledger::charge_waiting(const std::string& why) {
    const std::lock_guard lock(mutex_);
    for (const auto id : std::exchange(waiting_, {})) {
        ++open_.at(id).attempts;
        retry_locked(id, why);
    }
}

void Ledger::cancel_requested() {
    if (!stop_requested_.exchange(false)) return;
    const std::lock_guard lock(mutex_);
    for (auto next = open_.begin(); next != open_.end();) {
        const auto job = next++;
        if (job->second.stop.stop_requested()) {
            settle_locked(job->first, JobStatus::cancelled, "a stop was requested");
        }
    }
}

void Ledger::cancel_all(const std::string& why) {
    {
        const std::lock_guard lock(mutex_);
        closed_ = true;
        while (!open_.empty()) settle_locked(open_.begin()->first, JobStatus::cancelled, why);
    }
    announce();
}

bool Ledger::is_open(JobId id) {
    const std::lock_guard lock(mutex_);
    return open_.contains(id);
}

bool Ledger::has_waiting() {
    const std::lock_guard lock(mutex_);
    return !waiting_.empty();
}

void Ledger::wind_down(Time deadline) {
    std::unique_lock lock(mutex_);
    closed_ = true;
    emptied_.wait_until(lock, deadline, [this] { return open_.empty(); });
}

bool Ledger::finished() {
    const std::lock_guard lock(mutex_);
    return closed_ && open_.empty();
}

}  // namespace faultrun::components::detail
