#include "trace/clock/kernel_timers.hpp"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "sys/fd.hpp"
#include "trace/arch/clock_code.hpp"
#include "trace/core/proc.hpp"
#include "trace/core/tracer.hpp"

namespace faultrun::trace {

namespace {

using namespace std::chrono_literals;

// A reading takes several stops, so it is less exact than what the program asked for. Within this,
// the two are taken to agree, and the errors do not add up.
constexpr Duration reading_error = 50ms;
// On a virtual machine, a timer's interrupt waits until the host runs that processor.
constexpr Duration latest_interrupt = 500ms;

// TFD_IOC_SET_TICKS, whose header clashes with the C library's.
constexpr unsigned long set_ticks = _IOW('T', 0, std::uint64_t);

bool sets_timer(const Call& call) {
    return call.is("alarm") || call.is("setitimer") || call.is("timer_settime") ||
           call.is("timerfd_settime");
}

// An itimerval has the layout of an itimerspec.
itimerspec from_microseconds(itimerspec timer) {
    timer.it_value.tv_nsec = std::clamp(timer.it_value.tv_nsec, 0L, 999'999L) * 1000;
    timer.it_interval.tv_nsec = std::clamp(timer.it_interval.tv_nsec, 0L, 999'999L) * 1000;
    return timer;
}

timeval timeval_of(Duration duration) {
    const timespec time = timespec_of(std::chrono::ceil<std::chrono::microseconds>(duration));
    return {time.tv_sec, time.tv_nsec / 1000};
}

itimerspec asked_by(const Call& call) {
    if (call.is("alarm")) return {.it_value = {static_cast<unsigned>(call.args[0]), 0}};
    const bool is_alarm = call.is("setitimer");
    const auto timer = peek<itimerspec>(call.caller.tid, call.args[is_alarm ? 1 : 2]);
    return !timer ? itimerspec{} : is_alarm ? from_microseconds(*timer) : *timer;
}

}  // namespace

std::vector<Watch> KernelTimers::watches() {
    Plan plan;
    plan.add_calls(syscalls_of({}, {"alarm", "timer_create", "timer_settime", "timer_gettime",
                                    "timerfd_create", "timerfd_settime", "timerfd_gettime"}));
    for (const int number : {SYS_setitimer, SYS_getitimer})
        plan.watches.push_back({number, {}, {{0, Condition::Test::int_equals, ITIMER_REAL}}});
    return plan.watches;
}

KernelTimers::Name KernelTimers::name_of(const Call& call) {
    if (!call.syscall->name.starts_with("timer")) return {Kind::alarm, call.caller.pid};
    const Kind kind = call.syscall->name.starts_with("timerfd") ? Kind::descriptor : Kind::posix;
    return {kind, call.caller.pid, call.int_arg(0)};
}

// Nothing for a timer of CPU time.
std::optional<clockid_t> KernelTimers::clock_of(const Name& name, pid_t tid) const {
    if (name.kind == Kind::alarm) return CLOCK_MONOTONIC;
    if (name.kind == Kind::descriptor) return proc::timer_clock(tid, name.id);
    const auto found = posix_timers_.find(name);
    return found != posix_timers_.end() ? std::optional(found->second.clock) : std::nullopt;
}

bool KernelTimers::call_started(const Call& call) {
    const std::string_view name = call.syscall->name;
    if (name.ends_with("itimer") ? call.int_arg(0) != ITIMER_REAL
                                 : name != "alarm" && !name.starts_with("timer"))
        return false;
    if (name.ends_with("_create")) return true;
    if (are_late()) catch_up();
    if (sets_timer(call)) asked_[call.caller.tid] = asked_by(call);
    return sets_timer(call);
}

void KernelTimers::call_returned(const Call& call, long result, Duration lead) {
    const pid_t pid = call.caller.pid;
    const pid_t tid = call.caller.tid;
    if (sets_timer(call)) {
        const auto asked = asked_.extract(tid);
        if (asked && result >= 0) record_setting(call, asked.mapped(), lead);
    } else if (result >= 0 && call.is("timer_create")) {
        const Name name{Kind::posix, pid, peek<int>(tid, call.args[2]).value_or(0)};
        const auto event = peek<sigevent>(tid, call.args[1]);
        posix_timers_.erase(name);
        if (is_skipping_clock(call.int_arg(0))) {
            const bool is_silent = event && event->sigev_notify == SIGEV_NONE;
            posix_timers_[name] = {call.int_arg(0), is_silent ? 0
                                                    : event   ? event->sigev_signo
                                                              : SIGALRM};
        }
    } else if (result >= 0 && call.is("timerfd_create")) {
        // The timer that had this number may live on under another.
        if (auto old = armed_.extract({Kind::descriptor, pid, static_cast<int>(result)})) {
            old.key().id = -++lost_names_;
            armed_.insert(std::move(old));
        }
    }
}

void KernelTimers::record_setting(const Call& call, const itimerspec& given, Duration lead) {
    const Name name = name_of(call);
    const auto clock = clock_of(name, call.caller.tid);
    const Duration value = duration_of(given.it_value);
    armed_.erase(name);
    if (!clock || value == Duration{}) return;
    const bool is_absolute = name.kind != Kind::alarm && (call.args[1] & TIMER_ABSTIME) != 0;
    const Time expiry =
        is_absolute ? Clock::now() + (value - time_on(*clock)) : call.started + value;
    const Setting setting{expiry, duration_of(given.it_interval), 0,
                          !tracer_.has_own_filter(name.pid)};
    armed_[name] = setting;
    if (is_absolute && lead > Duration{} && setting.is_reachable)
        tracer_.in_process_now(name.pid, [&](Remote& remote) { set(remote, name, setting); });
}

// A timerfd may live on in a child, so it is left to the next catch_up.
void KernelTimers::forget(pid_t pid, bool keeps_alarm) {
    const auto is_gone = [&](const auto& timer) {
        const Name& name = timer.first;
        return name.pid == pid &&
               (name.kind == Kind::posix || (name.kind == Kind::alarm && !keeps_alarm));
    };
    std::erase_if(armed_, is_gone);
    std::erase_if(posix_timers_, is_gone);
}

Time KernelTimers::next_expiry() const {
    Time next = Time::max();
    for (const auto& timer : armed_) next = std::min(next, timer.second.expiry);
    return next;
}

bool KernelTimers::has_unreachable() const {
    const Time now = tracer_.now();
    return std::ranges::any_of(armed_, [&](const auto& timer) {
        const Setting& setting = timer.second;
        return !setting.is_reachable && (setting.expiry > now || setting.interval > Duration{});
    });
}

void KernelTimers::clock_jumped(Duration gap) {
    if (!armed_.empty()) lateness_ += gap;
}

// All timerfds share one inode, and pass to other numbers and processes unseen. So each descriptor
// counts as a timer. It does no harm to set one twice while the program is paused.
std::vector<KernelTimers::Name> KernelTimers::all_names() const {
    std::vector<Name> names;
    for (const auto& timer : armed_) {
        if (timer.first.kind != Kind::descriptor) names.push_back(timer.first);
    }
    if (names.size() == armed_.size()) return names;
    for (const Caller& process : tracer_.processes()) {
        for (const int fd : proc::open_descriptors(process.tid)) {
            if (sys::read_link(proc::fd_path(process.tid, fd)) == "anon_inode:[timerfd]")
                names.push_back({Kind::descriptor, process.pid, fd});
        }
    }
    return names;
}

// An alarm's fractions are in microseconds.
itimerspec KernelTimers::ask_kernel(Remote& remote, const Name& name, std::uint64_t address) {
    const int number = name.kind == Kind::alarm   ? SYS_getitimer
                       : name.kind == Kind::posix ? SYS_timer_gettime
                                                  : SYS_timerfd_gettime;
    remote.call(number, name.id, address);  // ITIMER_REAL is 0.
    return remote.get<itimerspec>(address);
}

// Until a due timer's interrupt comes, the program seems idle, and a jump would lose the expiry.
// Meanwhile a timerfd has no ticks, and the other kinds show the least time that they can.
void KernelTimers::await_firing(Remote& remote, const Name& name) {
    const std::uint64_t address = remote.put(itimerspec{});
    const auto has_fired = [&] {
        if (name.kind == Kind::descriptor) return proc::timer_ticks(remote.tid(), name.id) > 0;
        return duration_of(ask_kernel(remote, name, address).it_value) != 1ns;
    };
    const Time limit = Clock::now() + latest_interrupt;
    while (!has_fired() && Clock::now() < limit) std::this_thread::yield();
}

// When the timer should next fire. Nothing if it is not set.
std::optional<KernelTimers::Setting> KernelTimers::read(Remote& remote, const Name& name) const {
    auto timer = ask_kernel(remote, name, remote.put(itimerspec{}));
    const Time now = tracer_.now();
    if (name.kind == Kind::alarm) timer = from_microseconds(timer);
    const Duration left = duration_of(timer.it_value);
    Setting setting{now + left - lateness_, duration_of(timer.it_interval)};
    const auto known = armed_.find(name);
    const bool repeats = setting.interval > Duration{};
    // An alarm that repeats stands still until its signal is taken, and a timerfd until it fires.
    const bool stands_still =
        repeats && left == Duration{} && (name.kind == Kind::alarm || known != armed_.end());
    if (left == Duration{} && !stands_still) return std::nullopt;
    if (known != armed_.end() && known->second.interval == setting.interval) {
        Time asked = known->second.expiry;
        if (repeats && setting.expiry > asked)
            asked += (setting.expiry - asked + setting.interval / 2) / setting.interval *
                     setting.interval;
        if (stands_still || std::chrono::abs(setting.expiry - asked) < reading_error)
            setting.expiry = asked;
    }
    if (repeats && name.kind == Kind::descriptor) {
        setting.unread = proc::timer_ticks(remote.tid(), name.id);
    } else if (repeats && name.kind == Kind::posix) {
        const int signal = posix_timers_.at(name).signal;
        setting.unread = std::ranges::any_of(tracer_.threads(), [&](const Caller& thread) {
            return signal != 0 && thread.pid == name.pid &&
                   (proc::status(thread.tid).pending >> (signal - 1) & 1) != 0;
        });
    }
    return setting;
}

void KernelTimers::set(Remote& remote, const Name& name, const Setting& setting) const {
    const std::uint64_t address = remote.put(itimerspec{});
    const Duration left = setting.expiry - tracer_.now();
    if (name.kind == Kind::alarm) {
        poke(remote.tid(), address,
             itimerval{timeval_of(setting.interval), timeval_of(std::max<Duration>(left, 1us))});
        remote.call(SYS_setitimer, ITIMER_REAL, address, 0);
        return;
    }
    // To set a timer drops its unread expiries. It counts them again if it starts in the past.
    Duration start = time_on(clock_of(name, remote.tid()).value_or(CLOCK_MONOTONIC)) + left;
    std::int64_t ticks = 0;
    if (setting.unread > 0) {
        const std::int64_t since_boot = (start - 1ns) / setting.interval;
        if (setting.unread <= since_boot || name.kind == Kind::posix) {
            start -= std::min(setting.unread, since_boot) * setting.interval;
        } else {
            // It cannot start before the boot, so the count is set, with the expiry that is due.
            const std::int64_t due = left <= Duration{} ? -left / setting.interval + 1 : 0;
            ticks = setting.unread + due;
            start += due * setting.interval;
        }
    }
    poke(remote.tid(), address,
         itimerspec{timespec_of(setting.interval), timespec_of(std::max(start, 1ns))});
    if (name.kind == Kind::posix) {
        remote.call(SYS_timer_settime, name.id, TIMER_ABSTIME, address, 0);
    } else {
        const int flags = proc::timer_flags(remote.tid(), name.id) | TFD_TIMER_ABSTIME;
        remote.call(SYS_timerfd_settime, name.id, flags, address, 0);
        if (ticks > 0) remote.call(SYS_ioctl, name.id, set_ticks, remote.put(ticks));
    }
}

void KernelTimers::catch_up() {
    tracer_.pause();
    std::map<Name, Setting> found;
    for (const Name& name : all_names()) {
        if (tracer_.has_own_filter(name.pid)) continue;
        const bool was_read = tracer_.in_process_now(name.pid, [&](Remote& remote) {
            if (const auto setting = read(remote, name)) found[name] = *setting;
        });
        // A process that waits in vfork runs no calls until its child lets it go.
        if (!was_read && armed_.contains(name)) found[name] = armed_[name];
    }
    armed_.clear();
    for (auto [name, setting] : found) {
        const Time now = tracer_.now();
        if (are_late() || setting.expiry <= now) {
            const bool fires = setting.expiry <= now || setting.unread > 0;
            tracer_.in_process(name.pid,
                               [this, fires, timer = std::pair(name, setting)](Remote& remote) {
                                   set(remote, timer.first, timer.second);
                                   if (fires) await_firing(remote, timer.first);
                               });
        }
        if (setting.expiry <= now && setting.interval > Duration{})
            setting.expiry += ((now - setting.expiry) / setting.interval + 1) * setting.interval;
        if (setting.expiry > now) armed_[name] = setting;
    }
    lateness_ = {};
}

}  // namespace faultrun::trace
