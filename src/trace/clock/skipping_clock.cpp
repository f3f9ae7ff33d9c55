#include "trace/clock/skipping_clock.hpp"

#include <elf.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <ctime>

#include "trace/clock/clock_reads.hpp"
#include "trace/clock/timed_waits.hpp"
#include "trace/core/call_flow.hpp"
#include "trace/core/proc.hpp"

namespace faultrun::trace {

namespace {

// With more threads, the tracer could run out of descriptors.
constexpr std::size_t most_open_probes = 200;

bool is_readable_64_bit_program(pid_t pid) {
    const sys::Fd file(::open(proc::path(pid, "exe").c_str(), O_RDONLY | O_CLOEXEC));
    std::array<char, EI_NIDENT> identity{};
    return ::read(file.get(), identity.data(), identity.size()) > EI_CLASS &&
           identity[EI_CLASS] == ELFCLASS64;
}

// When the tracer must end the thread's wait. A stopped process makes no progress even then.
Time deadline_of(const Task& task) {
    using enum PendingCall::Phase;
    const PendingCall* pending = task.pending.get();
    if (pending == nullptr || task.group_stopped || task.exiting) return Time::max();
    const bool is_in_call = pending->phase == entered || pending->phase == running;
    return is_in_call ? pending->deadline.value_or(Time::max()) : Time::max();
}

bool awaits_wake_up(const Task& task) {
    return task.stop == Stop::none && !task.is_being_woken;
}

bool is_plain_wait(const proc::Sleep& sleep) {
    if (sleep.number == SYS_futex) return (sleep.args[1] & FUTEX_PRIVATE_FLAG) != 0;
    return sleep.number == SYS_nanosleep || sleep.number == SYS_clock_nanosleep;
}

}  // namespace

SkippingClock::SkippingClock(Tracer& tracer, Tasks& tasks, Waiter& waiter, CallFlow& flow,
                             Duration lead)
    : tasks_(tasks), waiter_(waiter), flow_(flow), lead_(lead), timers_(tracer) {
    vdso_.set_lead(lead_);
}

std::vector<Watch> SkippingClock::watches() {
    std::vector<Watch> all;
    for (const auto& some : {clock_reads(), timed_waits(), KernelTimers::watches()})
        all.insert(all.end(), some.begin(), some.end());
    return all;
}

void SkippingClock::program_started(Task& task) {
    timers_.forget(task.process->pid, true);
    task.sleep_probe.reset();
    if (!is_readable_64_bit_program(task.tid)) {
        has_foreign_process_ = true;
        return;
    }
    auto& jobs = task.process->jobs;
    jobs.insert(jobs.begin(), [this, may_make_calls = !task.has_own_filter()](Remote& remote) {
        vdso_.install(remote, may_make_calls);
    });
}

bool SkippingClock::call_started(Task& task) {
    PendingCall& pending = *task.pending;
    if (pending.deadline) return true;
    if (const auto timeout = timeout_from_now(pending.call, lead_)) {
        pending.deadline = now() + timeout->duration;
        pending.timeout_result = timeout->result;
        pending.is_timed_wait = true;
        return true;
    }
    return reads_clock(pending.call) || timers_.call_started(pending.call);
}

bool SkippingClock::has_timed_out(const PendingCall& pending, long result) const {
    if (!pending.is_timed_wait || !pending.deadline) return false;
    const bool was_woken = is_restart(result) || result == -EINTR;
    const Duration left = *pending.deadline - now();
    if (was_woken || result >= 0) tell_time_left(pending.call, left, was_woken);
    if (!was_woken || left > Duration{}) return false;
    clear_ready_sets(pending.call);
    return true;
}

long SkippingClock::call_returned(const PendingCall& pending, long result) {
    const Call& call = pending.call;
    if (pending.is_timed_wait || !call.watched) return result;
    timers_.call_returned(call, result, lead_);
    if (result < 0 || !reads_clock(call)) return result;
    if (call.is("clock_gettime") && vdso_.is_in_kernels(call.caller.tid, pending.ip)) {
        // Our function has called the kernel's, and adds the lead itself.
        vdso_.bypass_kernels();
        return result;
    }
    return advance_reading(call, result, lead_);
}

Time SkippingClock::next_wake_up() const {
    Time next = timers_.are_late() ? timers_.next_expiry() : Time::max();
    tasks_.each([&](const Task& task) {
        if (awaits_wake_up(task)) next = std::min(next, deadline_of(task));
    });
    return next;
}

Time SkippingClock::next_deadline() const {
    Time next = timers_.next_expiry();
    tasks_.each([&](const Task& task) { next = std::min(next, deadline_of(task)); });
    return next;
}

void SkippingClock::wake_due() {
    const Time time = now();
    std::vector<Task*> due = tasks_.select(
        [&](const Task& task) { return awaits_wake_up(task) && deadline_of(task) <= time; });
    std::ranges::stable_sort(due, {}, [](const Task* task) { return deadline_of(*task); });
    for (Task* task : due) {
        task->is_being_woken = true;
        task->interrupt();
    }
    if (timers_.are_late() && timers_.next_expiry() <= time) timers_.catch_up();
}

bool SkippingClock::sleeps(Task& task, const std::function<bool(const Call&)>& is_idle) {
    // A main thread that has left stays until the others have.
    if (task.exiting) return task.tid == task.process->pid && proc::status(task.tid).state == 'Z';
    if (task.stop != Stop::none || task.is_being_woken) return false;
    if (task.held || task.group_stopped) return true;
    if (!task.sleep_probe) task.sleep_probe.emplace(task.tid);
    auto sleep = task.sleep_probe->sleep();
    if (tasks_.size() > most_open_probes) task.sleep_probe.reset();
    if (!sleep) return false;
    const PendingCall* pending = task.pending.get();
    if (task.in_vfork || (pending != nullptr && pending->phase == PendingCall::Phase::stalled))
        return true;
    if (sleep->number == SYS_restart_syscall && pending != nullptr)
        sleep = {pending->call.syscall->number, pending->call.args};
    if (is_plain_wait(*sleep)) return true;
    const auto described = flow_.describe(task, sleep->number, sleep->args);
    const Call& call = described->call;
    if (call.syscall->fd != sys::no_arg && call.acts_on(Target::Type::socket) &&
        (pending == nullptr || (!pending->deadline && !pending->was_probed)))
        unfollowed_.push_back(task.tid);
    return is_idle(call);
}

Duration SkippingClock::cpu_time(const std::vector<Task*>& tasks) const {
    Duration total{};
    for (const Task* task : tasks) {
        clockid_t clock = 0;
        if (task->tid == task->process->pid && ::clock_getcpuclockid(task->tid, &clock) == 0)
            total += time_on(clock);
    }
    return total;
}

// The threads are looked at one by one, so one may wake another that was seen asleep, and then go
// to sleep itself. It cannot do that without using CPU time.
bool SkippingClock::only_waits(const std::function<bool()>& rests,
                               const std::function<bool(const Call&)>& is_idle) {
    if (!waiter_.reports().empty()) return false;
    // The thread that was busy last time most likely still is.
    Task* busy = tasks_.find(last_busy_);
    if (busy != nullptr && !sleeps(*busy, [](const Call&) { return true; })) return false;
    unfollowed_.clear();
    const std::vector<Task*> tasks = tasks_.all();
    const Duration used = cpu_time(tasks);
    if (!rests()) return false;
    for (Task* task : tasks) {
        last_busy_ = task->tid;
        if (!sleeps(*task, is_idle)) return false;
    }
    // A thread that has stopped looks asleep.
    return cpu_time(tasks) == used && waiter_.collect() && waiter_.reports().empty();
}

// A socket's timeout shows when its call is interrupted, and the call then gets its deadline.
bool SkippingClock::has_all_deadlines() {
    if (has_unreachable_process()) return false;
    for (const pid_t tid : unfollowed_) {
        Task* task = tasks_.find(tid);
        if (task == nullptr) continue;
        if (task->pending) task->pending->was_probed = true;
        task->interrupt();
    }
    if (!std::exchange(unfollowed_, {}).empty()) return false;
    if (timers_.next_expiry() > now()) return true;
    timers_.catch_up();
    return false;
}

void SkippingClock::jump_to(Time time) {
    const Duration gap = time - now();
    if (gap <= Duration{}) return;
    lead_ += gap;
    vdso_.set_lead(lead_);
    timers_.clock_jumped(gap);
}

}  // namespace faultrun::trace
