#include "run/batch/workers.hpp"

#include <algorithm>

namespace faultrun::run {

Workers::~Workers() {
    // So that they wind up side by side, and not one by one as each is destroyed.
    for (Running& running : running_) running.process.ask_to_end();
}

void Workers::start_jobs() {
    for (auto next = waiting_.begin(); next != waiting_.end() && running_.size() < count_;) {
        const std::string& exclusive = next->second.exclusive;
        const auto clashes = [&](const Running& other) { return other.job.exclusive == exclusive; };
        if (!exclusive.empty() && std::ranges::any_of(running_, clashes)) {
            ++next;
            continue;
        }
        ++busy_;
        running_.emplace_back(std::move(next->second));
        next = waiting_.erase(next);
    }
}

bool Workers::finish_job() {
    for (auto running = running_.begin(); running != running_.end(); ++running) {
        std::optional<std::string> result;
        std::string error;
        try {
            result = running->process.poll();
            if (!result) continue;
        } catch (const std::runtime_error& failure) {
            error = failure.what();
        }
        const Job job = std::move(running->job);
        running_.erase(running);
        --busy_;
        job.done(result.value_or(""), error);
        return true;
    }
    return false;
}

bool Workers::drain(const sys::Interrupts& interrupts, Time until) {
    for (start_jobs(); !running_.empty(); start_jobs()) {
        // Jobs may end faster than we get to wait, and Ctrl-C must be seen all the same.
        interrupts.wait(Time{});
        while (Clock::now() < until && !finish_job()) interrupts.wait(until);
        if (Clock::now() >= until) return running_.empty() && waiting_.empty();
    }
    return true;
}

}  // namespace faultrun::run
