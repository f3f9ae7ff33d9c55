#include "trace/core/sleep_sampler.hpp"

#include <algorithm>

#include "trace/core/proc.hpp"
#include "trace/core/timeouts.hpp"
#include "trace/core/waiter.hpp"

namespace faultrun::trace {

namespace {

// Looking takes at most a hundredth of the tracer's time, unless there are thousands of threads.
constexpr int gap_per_look = 100;
constexpr Duration longest_gap = std::chrono::milliseconds(500);

void look_at(Task& task, Duration lead) {
    if (task.last_sleep && proc::status(task.tid).sleeps == task.last_sleep->sleeps) return;
    task.last_sleep.reset();
    const auto sleep = proc::sleeping_in(task.tid);
    if (!sleep || !may_have_timeout(sys::syscall_by_number(sleep->number))) return;
    const proc::Status status = proc::status(task.tid);
    if (status.state == 'S')
        task.last_sleep = SleepSample{sleep->args, status.sleeps, Clock::now() + lead};
}

}  // namespace

void SleepSampler::look(const Tasks& tasks, Time cutoff, Duration lead) {
    const Time start = Clock::now();
    for (Task* task : tasks.all()) {
        if (Clock::now() >= cutoff) break;
        if (task->stop == Stop::none && !task->pending && !task->exiting) look_at(*task, lead);
    }
    const Time end = Clock::now();
    next_look_ = end + std::clamp((end - start) * gap_per_look, shortest_gap, longest_gap);
}

void SleepSampler::confirm(Task& task) {
    if (!task.last_sleep || std::exchange(task.last_sleep->confirmed, true)) return;
    if (task.stop != Stop::event && task.stop != Stop::other) return task.last_sleep.reset();
    // Any ptrace request waits until the thread is off its processor, and the stop is counted.
    stop_info(task.tid);
    if (proc::status(task.tid).sleeps != task.last_sleep->sleeps + 1) task.last_sleep.reset();
}

}  // namespace faultrun::trace
