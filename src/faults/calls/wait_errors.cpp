#include "faults/calls/wait_errors.hpp"

#include <linux/futex.h>
#include <poll.h>
#include <sys/sem.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <ctime>

#include "sys/lookup.hpp"
#include "trace/core/memory.hpp"

namespace faultrun::faults {

namespace {

using trace::Call;

constexpr int list_limit = 1 << 20;  // The kernel's default fs.nr_open.
constexpr int futex_lock_pi2 = 13;   // Since Linux 5.14.

enum class Form : std::uint8_t { none, milliseconds, time, wait_options };

struct WaitRow {
    std::string_view name;
    Form form;
    sys::Arg limit;
    int timeout_error;          // 0 if running out of time is no failure.
    std::array<int, 2> errors;  // Besides that and EINTR.
};

// ENOSYS is what a call gives on a kernel that is older than it.
// clang-format off
constexpr auto rows = std::to_array<WaitRow>({
    {"futex",           Form::time,         3, ETIMEDOUT, {EAGAIN}},
    {"futex_waitv",     Form::time,         3, ETIMEDOUT, {EAGAIN, ENOSYS}},
    {"futex_wait",      Form::time,         4, ETIMEDOUT, {EAGAIN, ENOSYS}},
    {"poll",            Form::milliseconds, 2, 0,         {ENOMEM}},
    {"ppoll",           Form::time,         2, 0,         {ENOMEM}},
    {"select",          Form::time,         4, 0,         {ENOMEM}},
    {"pselect6",        Form::time,         4, 0,         {ENOMEM}},
    {"epoll_wait",      Form::milliseconds, 3, 0,         {}},
    {"epoll_pwait",     Form::milliseconds, 3, 0,         {}},
    {"epoll_pwait2",    Form::time,         3, 0,         {ENOSYS}},
    {"nanosleep",       Form::time,         0, 0,         {}},
    {"clock_nanosleep", Form::time,         2, 0,         {}},
    {"wait4",           Form::wait_options, 2, 0,         {ECHILD}},
    {"waitid",          Form::wait_options, 3, 0,         {ECHILD}},
    {"pause",           Form::none,         0, 0,         {}},
    {"rt_sigsuspend",   Form::none,         0, 0,         {}},
    {"rt_sigtimedwait", Form::time,         2, EAGAIN,    {}},
    {"semop",           Form::none,         0, EAGAIN,    {EIDRM, ENOMEM}},
    {"semtimedop",      Form::time,         3, EAGAIN,    {EIDRM, ENOMEM}},
});
// clang-format on

enum class Limit : std::uint8_t { zero, finite, none };

bool may_wait_for_semaphore(const Call& call) {
    const int count = std::clamp(call.int_arg(2), 0, list_limit);
    return std::ranges::any_of(
        trace::peek_array<sembuf>(call.caller.tid, call.args[1], count),
        [](const sembuf& step) { return step.sem_op <= 0 && (step.sem_flg & IPC_NOWAIT) == 0; });
}

Limit limit_of(const Call& call, const WaitRow& row) {
    if (row.name.starts_with("sem") && !may_wait_for_semaphore(call)) return Limit::zero;
    const int number = call.int_arg(row.limit);
    switch (row.form) {
        case Form::none: return Limit::none;
        case Form::wait_options: return (number & WNOHANG) != 0 ? Limit::zero : Limit::none;
        case Form::milliseconds:
            return number < 0 ? Limit::none : number == 0 ? Limit::zero : Limit::finite;
        case Form::time: break;
    }
    // A timeval has the same layout, and a deadline of zero has passed on every clock.
    const auto time = trace::peek<timespec>(call.caller.tid, call.args[row.limit]);
    if (!time) return Limit::none;
    return time->tv_sec == 0 && time->tv_nsec == 0 ? Limit::zero : Limit::finite;
}

// The operations that cannot give all that FUTEX_WAIT can.
bool is_foreign_to_futex(int error, const Call& call) {
    const int operation = call.int_arg(1) & FUTEX_CMD_MASK;
    if (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) return false;
    // The kernel restarts a wait for a priority-inheriting lock after any signal.
    const bool inherits =
        sys::contains(std::array{FUTEX_LOCK_PI, futex_lock_pi2, FUTEX_WAIT_REQUEUE_PI}, operation);
    return !inherits || error == EINTR;
}

void store_remainder(const Call& call, sys::Arg wanted) {
    const std::uint64_t place = call.args[wanted + 1];
    const auto time = trace::peek<timespec>(call.caller.tid, call.args[wanted]);
    if (time && place != 0) trace::poke(call.caller.tid, place, *time);
}

void clear_revents(const Call& call) {
    const int count = std::clamp(call.int_arg(1), 0, list_limit);
    std::uint64_t place = call.args[0] + offsetof(pollfd, revents);
    for (const pollfd& entry : trace::peek_array<pollfd>(call.caller.tid, call.args[0], count)) {
        if (entry.revents != 0) trace::poke(call.caller.tid, place, short{0});
        place += sizeof entry;
    }
}

void clear_child_info(const Call& call) {
    auto info = trace::peek<siginfo_t>(call.caller.tid, call.args[2]);
    if (!info) return;
    info->si_signo = info->si_errno = info->si_code = info->si_pid = info->si_status = 0;
    info->si_uid = 0;
    trace::poke(call.caller.tid, call.args[2], *info);
}

}  // namespace

std::optional<Obstacle> obstacle_to_wait(int error, const Call& call) {
    const auto* row = std::ranges::find(rows, call.syscall->name, &WaitRow::name);
    if (row == rows.end()) return std::nullopt;
    if (call.is("futex") && is_foreign_to_futex(error, call)) return Obstacle::call;
    if (sys::contains(row->errors, error)) return std::nullopt;
    if (error != EINTR && error != row->timeout_error) return Obstacle::call;
    const Limit limit = limit_of(call, *row);
    if (error == EINTR && limit == Limit::zero) return Obstacle::never_waits;
    if (error != EINTR && limit == Limit::none) return Obstacle::always_waits;
    return std::nullopt;
}

void write_back_after_wait(int error, const Call& call) {
    if (call.is("waitid")) return clear_child_info(call);
    if (error != EINTR) return;
    if (call.is("nanosleep")) {
        store_remainder(call, 0);
    } else if (call.is("clock_nanosleep") && (call.int_arg(1) & TIMER_ABSTIME) == 0) {
        store_remainder(call, 2);
    } else if (call.syscall->waits == sys::Waits::poll) {
        clear_revents(call);
    }
}

}  // namespace faultrun::faults
