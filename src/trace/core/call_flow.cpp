#include "trace/core/call_flow.hpp"

#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "trace/clock/skipping_clock.hpp"
#include "trace/core/proc.hpp"
#include "trace/core/timeouts.hpp"
#include "trace/core/tracing_errors.hpp"
#include "trace/decode/buffers.hpp"
#include "trace/filter/seccomp_filter.hpp"

namespace faultrun::trace {

namespace {

using Phase = PendingCall::Phase;

constexpr std::size_t suspended_limit = 8;  // Handlers that longjmp leave theirs behind.

std::optional<__ptrace_syscall_info> call_info(pid_t tid) {
    __ptrace_syscall_info info{};
    if (::ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof info, &info) > 0) {
        // A thread that has been killed is in its exit stop, and in no call.
        const bool starts_call =
            info.op == PTRACE_SYSCALL_INFO_ENTRY || info.op == PTRACE_SYSCALL_INFO_SECCOMP;
        return starts_call ? std::optional(info) : std::nullopt;
    }
    if (errno == ESRCH) return std::nullopt;
    throw std::runtime_error(why_no_call_info(errno));
}

bool is_native(const __ptrace_syscall_info& info) {
    constexpr std::uint64_t x32_bit = 0x40000000;
    return info.arch == ::seccomp_arch_native() && (info.entry.nr & x32_bit) == 0;
}

// For a thread that has been killed meanwhile, it does not matter what they hold.
Registers registers_of(const Task& task) {
    return Registers::of(task.tid).value_or(Registers{});
}

void skip(const Task& task, Registers& registers, long result) {
    registers.set_number(-1);
    registers.set_result(result);
    registers.store(task.tid);
}

void refuse(const Task& task) {
    Registers registers = registers_of(task);
    skip(task, registers, -ENOSYS);
}

CallFlow::Place place_of(const __ptrace_syscall_info& info) {
    // A seccomp stop's fields begin as an entry stop's do.
    CallFlow::Place place{.number = static_cast<int>(info.entry.nr),
                          .ip = info.instruction_pointer,
                          .sp = info.stack_pointer};
    std::ranges::copy(info.entry.args, place.args.begin());
    return place;
}

// Whether the call sleeps where a signal can wake it.
bool sleeps_on_descriptor(const Call& call) {
    const Target* target = call.target();
    if (target == nullptr || !target->may_block() || target->fd < 0) return false;
    return (proc::fd_info(call.caller.tid, target->fd).flags & O_NONBLOCK) == 0 &&
           (call.message_flags() & MSG_DONTWAIT) == 0;
}

// Whether the kernel, left alone, moves all of this call's bytes before it returns.
bool moves_everything(const Call& call) {
    const sys::Buffer buffer = call.syscall->buffer;
    if (call.syscall->number == SYS_sendfile) return call.acts_on(Target::Type::socket);
    if (buffer == sys::Buffer::none || buffer >= sys::Buffer::messages) return false;
    if (call.syscall->family == sys::Family::write) return !call.is("vmsplice");
    return (call.message_flags() & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL;
}

bool is_partial(const PendingCall& pending, long result) {
    if (result <= 0 || !moves_everything(pending.call)) return false;
    const std::uint64_t wanted = std::min(*pending.call.bytes, pending.limit.value_or(UINT64_MAX));
    return pending.moved + result < wanted;
}

// A stalled call is as interruptible as it would be while it really waited.
long restart_after_stall(const Call& call) {
    if (call.syscall->family == sys::Family::wait) {
        const bool restartable = call.is("futex") || call.is("wait4") || call.is("waitid");
        return restartable ? restart_if_asked : restart_if_no_handler;
    }
    return sleeps_on_descriptor(call) ? restart_if_asked : restart_always;
}

// Sets up the call as the listener and earlier attempts left it.
void alter(Task& task) {
    PendingCall& pending = *task.pending;
    if (!pending.limit && !pending.rewrite && pending.moved == 0) return;
    pending.patches.undo(task.tid);
    pending.altered = true;
    if (pending.rewrite) {
        pending.patches.apply(task.tid, pending.rewrite->address, pending.rewrite->bytes);
        return;
    }
    const std::uint64_t left = pending.limit.value_or(UINT64_MAX) - pending.moved;
    Registers registers = registers_of(task);
    registers.set_args(shorten_buffers(pending.call, pending.moved, left, pending.patches));
    registers.store(task.tid);
}

void suspend(Task& task) {
    if (task.suspended.size() == suspended_limit) task.suspended.erase(task.suspended.begin());
    task.suspended.push_back(std::move(task.pending));
}

}  // namespace

std::unique_ptr<PendingCall> CallFlow::describe(const Task& task, int number, const Args& args) {
    auto pending = std::make_unique<PendingCall>();
    Call& call = pending->call;
    call.id = ++calls_;
    call.caller = task.caller();
    call.syscall = &sys::syscall_by_number(number);
    call.args = args;
    call.started = world_.now();
    call.targets.defer([this, &call] { return decoder_.targets(call); });
    call.bytes.defer([&call] { return requested_bytes(call); });
    call.thread_name.defer([&call] { return proc::thread_name(call.caller.tid); });
    return pending;
}

PendingCall& CallFlow::enter(Task& task, const Place& place) {
    const auto is_this_call = [&](const std::unique_ptr<PendingCall>& pending) {
        return pending && pending->phase == Phase::interrupted && pending->ip == place.ip &&
               pending->sp == place.sp && pending->call.args == place.args &&
               (pending->call.syscall->number == place.number ||
                place.number == SYS_restart_syscall);
    };
    if (const auto old = std::ranges::find_if(task.suspended, is_this_call);
        old != task.suspended.end()) {
        task.pending = std::move(*old);
        task.suspended.erase(old);
    }
    if (is_this_call(task.pending)) {
        task.pending->call.restarted = !std::exchange(task.pending->presumed, false);
        task.pending->restart.reset();
        task.pending->fallback.reset();
    } else {
        task.pending = describe(task, place.number, place.args);
        task.pending->presumed = !std::exchange(task.was_woken, false) && place.rewound;
        task.pending->ip = place.ip;
        task.pending->sp = place.sp;
        task.pending->call.by_loader = task.process->loader.made_call_at(place.ip);
    }
    task.pending->phase = Phase::entered;
    return *task.pending;
}

void CallFlow::at_entry(Task& task) {
    const auto info = call_info(task.tid);
    if (!info || !is_native(*info)) return task.pending.reset();
    if (to_follow_ > 0) --to_follow_;
    enter(task, place_of(*info));
    alter(task);
}

// The calls that are stopped for the tracer's own sake. Returns true if the call is dealt with.
bool CallFlow::handle_own(Task& task) {
    const Call& call = task.pending->call;
    if (call.syscall->number == SYS_io_uring_setup) {
        listener_.notice(
            "io_uring_setup was answered with ENOSYS, because I/O through io_uring makes no "
            "system calls to inject faults into; most runtimes then fall back to ordinary calls");
        refuse(task);
        return true;
    }
    if (call.syscall->number == SYS_ptrace) {
        listener_.notice(
            "the program uses ptrace, which cannot work on processes that faultrun "
            "traces: turn its debugger or leak checker off");
    } else if (call.syscall->number == SYS_prctl) {
        if (call.int_arg(0) != PR_SET_DUMPABLE || call.args[1] != 0 || ::geteuid() == 0)
            return false;
        listener_.notice("process " + task.process->lineage +
                         " made itself non-dumpable, which hides what its calls act on: run "
                         "faultrun as root to reach them");
    } else if (call.syscall->number == SYS_clone && (call.args[0] & CLONE_UNTRACED) != 0) {
        // Without a tracer, the child's filtered calls would all fail with ENOSYS.
        Args args = call.args;
        args[0] &= ~std::uint64_t{CLONE_UNTRACED};
        Registers registers = registers_of(task);
        registers.set_args(args);
        registers.store(task.tid);
    } else if (call.syscall->number == SYS_clone3) {
        const auto flags = clone_flags(task.tid, SYS_clone3, call.args);
        if ((flags & CLONE_UNTRACED) == 0) return false;
        const std::uint64_t traced = flags & ~std::uint64_t{CLONE_UNTRACED};
        task.pending->rewrite = Rewrite{call.args[0], std::string(bytes_of(traced))};
    }
    return false;
}

void CallFlow::at_seccomp(Task& task) {
    const auto info = call_info(task.tid);
    // Most calls go on unchanged, so the registers are read only to change them.
    if (!info) return;
    if (!is_native(*info)) {
        listener_.notice("process " + task.process->lineage +
                         " made 32-bit system calls, which went unseen and got no faults");
        return task.pending.reset();
    }
    if (info->seccomp.ret_data != filter_mark) {
        // The program's own filter asked for a tracer, and alone there is none.
        refuse(task);
        return task.pending.reset();
    }
    const bool entered = task.pending && task.pending->phase == Phase::entered;
    PendingCall& pending = entered ? *task.pending : enter(task, place_of(*info));
    pending.phase = Phase::running;
    pending.call.watched = true;
    if (handle_own(task)) return task.pending.reset();

    // The listener must see the call as the program made it.
    pending.patches.undo(task.tid);
    if (pending.stalled_until && world_.now() < *pending.stalled_until) return put_to_sleep(task);
    const Decision decision = listener_.call_started(pending.call);
    pending.wants_result = pending.wants_result || decision.wants_result;
    if (task.stop == Stop::seccomp) carry_out(task, decision.action);
}

// Held in a ptrace stop, the thread could not even be killed by SIGTERM.
void CallFlow::put_to_sleep(Task& task) {
    PendingCall& pending = *task.pending;
    pending.phase = Phase::stalled;
    pending.altered = true;
    Registers registers = registers_of(task);
    if (task.has_own_filter()) {
        // The filter might forbid the sleep, but it does not judge a call that is skipped.
        task.held = true;
        wake_for_signals(task);
        return skip(task, registers, static_cast<long>(pending.call.args[0]));
    }
    registers.set_number(SYS_ppoll);
    // An empty list is not read, and arm64 needs the first argument for the restart.
    registers.set_args({pending.call.args[0]});
    registers.store(task.tid);
}

void CallFlow::carry_out(Task& task, const Action& action) {
    PendingCall& pending = *task.pending;
    if (const auto* given = std::get_if<Return>(&action)) {
        const long made_up = pending.moved > 0 ? static_cast<long>(pending.moved) : given->result;
        Registers registers = registers_of(task);
        registers.set_args(pending.call.args);
        skip(task, registers, listener_.call_returned(pending.call, made_up));
        if (given->signal != 0) task.raise(given->signal, task.process->pid);
        return task.pending.reset();
    }
    if (const auto* shorten = std::get_if<Shorten>(&action)) pending.limit = shorten->bytes;
    if (const auto* rewrite = std::get_if<Rewrite>(&action)) pending.rewrite = *rewrite;
    if (const auto* await = std::get_if<AwaitEnd>(&action)) {
        if (tasks_.find(await->pid) != nullptr) task.awaits_end_of = await->pid;
    }
    // However soon a stall is over, the listener must be asked again before the call is made.
    if (const auto* stall = std::get_if<Stall>(&action);
        stall != nullptr && stall->duration > Duration{}) {
        pending.stalled_until = world_.now() + stall->duration;
        if (stall->duration < forever) wake_at(task, *pending.stalled_until);
        return put_to_sleep(task);
    }
    if (pending.stalled_until && !pending.deadline) pending.call.started = *pending.stalled_until;
    pending.concerns_filters = narrower_.call_started(task, pending.call);
    const bool concerns_clock = clock_ != nullptr && clock_->call_started(task);
    alter(task);
    const bool followed = Registers::forgets_calls || concerns_clock || pending.wants_result ||
                          pending.concerns_filters || pending.altered || pending.call.restarted ||
                          follows_all() || has_own_timeout(pending.call) ||
                          (task.process->guarded && moves_everything(pending.call) &&
                           pending.call.target() != nullptr && pending.call.target()->may_block());
    if (!followed) task.pending.reset();
}

void CallFlow::wake_at(const Task& task, Time time) {
    world_.at(time, [this, tid = task.tid, id = task.pending->call.id] {
        if (Task* sleeper = tasks_.find_in_call(tid, id)) sleeper->interrupt();
    });
}

void CallFlow::wake_for_signals(const Task& task) {
    constexpr Duration between_looks = std::chrono::milliseconds(5);
    world_.at(world_.now() + between_looks, [this, tid = task.tid, id = task.pending->call.id] {
        Task* held = tasks_.find_in_call(tid, id);
        if (held == nullptr || !held->held) return;
        proc::status(tid).has_signal_due() ? held->interrupt() : wake_for_signals(*held);
    });
}

bool CallFlow::was_cut(const Task& task) {
    const auto registers = Registers::of(task.tid);
    if (!registers || registers->number() < 0) return false;
    const long result = registers->result();
    if (is_restart(result) || result == -EINTR) return true;
    if (task.pending) return is_partial(*task.pending, result);
    PendingCall unfollowed;
    Call& call = unfollowed.call;
    call.caller = task.caller();
    call.syscall = &sys::syscall_by_number(registers->number());
    call.args = registers->args();
    call.bytes = requested_bytes(call);
    return is_partial(unfollowed, result);
}

void CallFlow::at_exit(Task& task) {
    auto registers = task.pending ? Registers::of(task.tid) : std::nullopt;
    if (!registers) return;
    PendingCall& pending = *task.pending;
    if (std::exchange(pending.altered, false)) {
        pending.patches.undo(task.tid);
        registers->set_args(pending.call.args);
        if (pending.phase == Phase::stalled) {
            registers->set_number(pending.call.syscall->number);
            registers->set_result(restart_after_stall(pending.call));
        }
        registers->store(task.tid);
    }
    settle(task, *registers);
    if (task.pending) task.pending->restart = registers->result();
}

// The thread is on its way out of a call that nobody followed. Follow it if it was cut short.
void CallFlow::adopt(Task& task) {
    auto registers = task.pending ? std::nullopt : Registers::of(task.tid);
    if (!registers || registers->number() < 0) return;
    const long result = registers->result();
    const bool interrupted = is_restart(result) || result == -EINTR;
    if (!interrupted && sys::syscall_by_number(registers->number()).buffer == sys::Buffer::none) {
        return;
    }
    PendingCall& pending = enter(task, {registers->number(), registers->args(), registers->ip(),
                                        registers->sp(), registers->is_rewound()});
    if (task.last_sleep && task.last_sleep->args == pending.call.args)
        pending.call.started = task.last_sleep->seen;
    if (interrupted || is_partial(pending, result)) return settle(task, *registers);
    task.pending.reset();
}

// Decides whether the call is over. One that a wake-up ended is set to go on, on the guess that no
// real signal was the cause; yield_to_signal takes that back.
void CallFlow::settle(Task& task, Registers& registers) {
    PendingCall& pending = *task.pending;
    const long result = registers.result();
    const auto moved = static_cast<long>(pending.moved);
    if (pending.call.syscall->number == SYS_rt_sigreturn) return task.pending.reset();
    if (clock_ != nullptr && clock_->has_timed_out(pending, result)) {
        finish(task, registers, pending.timeout_result);
    } else if (is_restart(result) && moved == 0) {
        pending.phase = Phase::interrupted;
    } else if (is_restart(result) || (result == -EINTR && can_repeat_after_eintr(pending.call))) {
        go_on(task, registers, moved > 0 ? moved : -EINTR);
    } else if (is_partial(pending, result) && sleeps_on_descriptor(pending.call) &&
               (pending.call.target()->type != Target::Type::device ||
                proc::status(task.tid).has_signal_due())) {
        // On a pipe or socket nothing else shows the wake-up: another thread may have the signal.
        pending.moved += result;
        go_on(task, registers, moved + result);
    } else {
        finish(task, registers, moved > 0 ? moved + std::max(result, 0L) : result);
    }
}

void CallFlow::go_on(Task& task, Registers& registers, long fallback) {
    PendingCall& pending = *task.pending;
    if (fallback > 0 && cut_.contains(pending.call.target()->id)) {
        return finish(task, registers, fallback);
    }
    pending.phase = Phase::interrupted;
    pending.fallback = fallback;
    registers.set_result(restart_if_no_handler);
    registers.store(task.tid);
    // Stops it again before it restarts, where it can be asked for a socket's timeout.
    task.interrupt();
}

void CallFlow::at_wake_up(Task& task) {
    adopt(task);
    if (!task.pending || !task.pending->fallback) return;
    PendingCall& pending = *task.pending;
    bool is_over = false;
    Remote::run(task, waiter_, [&](Remote& remote) {
        is_over = pending.moved > 0 && !can_move_more(pending.call, remote);
        if (is_over || pending.deadline) return;
        pending.deadline = Time::max();
        if (const auto timeout = timeout_of(pending.call, remote)) {
            pending.deadline = pending.call.started + timeout->duration;
            pending.timeout_result = timeout->result;
            wake_at(task, *pending.deadline);
        }
    });
    is_over = is_over || world_.now() >= pending.deadline.value_or(Time::max());
    auto registers = is_over ? Registers::of(task.tid) : std::nullopt;
    if (!registers) return;
    finish(task, *registers, pending.moved > 0 ? *pending.fallback : pending.timeout_result);
}

void CallFlow::finish(Task& task, Registers& registers, long result) {
    const std::unique_ptr<PendingCall> pending = std::move(task.pending);
    registers.set_ip(pending->ip);  // arm64 has rewound a call that was to go on.
    // A later stop on the way out must not take the call for one that is still to be settled.
    const bool looks_interrupted = result == -EINTR || pending->limit || pending->moved > 0;
    if (result != registers.result() || looks_interrupted) skip(task, registers, result);
    if (pending->concerns_filters) narrower_.call_returned(task, pending->call, result);
    const long told = listener_.call_returned(
        pending->call, clock_ != nullptr ? clock_->call_returned(*pending, result) : result);
    if (told != result) skip(task, registers, told);
}

// A signal that the program would have met untraced ends the call as the kernel had ended it.
bool CallFlow::yield_to_signal(Task& task) {
    auto registers =
        task.pending && task.pending->fallback ? Registers::of(task.tid) : std::nullopt;
    if (registers) finish(task, *registers, *task.pending->fallback);
    return registers.has_value();
}

void CallFlow::at_group_stop(Task& task) {
    adopt(task);
    yield_to_signal(task);
}

void CallFlow::at_signal(Task& task, int signal) {
    adopt(task);
    if (!task.pending) return;
    const proc::Status status = proc::status(task.tid);
    if (status.ignores(signal) || yield_to_signal(task)) return;
    // Whether the call restarts after the handler depends on flags that /proc does not show.
    task.entering_handler = status.catches(signal);
}

void CallFlow::at_handler(Task& task) {
    const auto registers = task.pending ? Registers::of(task.tid) : std::nullopt;
    if (!registers) return;
    if (registers->ip_after_handler(task.tid) != task.pending->ip) return suspend(task);
    const std::unique_ptr<PendingCall> pending = std::move(task.pending);
    listener_.call_returned(pending->call, -EINTR);
}

}  // namespace faultrun::trace
