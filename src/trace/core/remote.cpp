#include "trace/core/remote.hpp"

#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <stdexcept>
#include <system_error>

#include "trace/core/proc.hpp"
#include "trace/core/tasks.hpp"
#include "trace/core/waiter.hpp"

namespace faultrun::trace {

namespace {

struct ThreadGone {};

// A thread that was stopped in its own code is not at a call instruction, but the vDSO has one.
std::uint64_t find_call_instruction(pid_t tid, const Registers& registers) {
    const std::string_view code = Registers::call_instruction();
    if (peek_bytes(tid, registers.ip() - code.size(), code.size()) == code) {
        return registers.ip() - code.size();
    }
    auto mappings = proc::mappings(tid);
    std::ranges::reverse(mappings);
    for (const sys::Region& mapping : mappings) {
        if (!mapping.executable) continue;
        const auto size = std::min<std::uint64_t>(mapping.end - mapping.start, 1 << 20);
        const std::string text = peek_bytes(tid, mapping.start, size);
        auto at = text.find(code);
        while (at != std::string::npos && at % Registers::alignment != 0) {
            at = text.find(code, at + 1);
        }
        if (at != std::string::npos) return mapping.start + at;
    }
    throw ThreadGone{};
}

[[noreturn]] void refused(const Task& task) {
    throw std::runtime_error("process " + task.process->lineage +
                             " has a seccomp filter of its own, which forbids a call that faultrun "
                             "must make inside it: turn the program's sandbox off for this run");
}

}  // namespace

long checked(long result, const std::string& what) {
    if (result >= 0) return result;
    throw std::system_error(static_cast<int>(-result), std::generic_category(), what);
}

void Remote::run(Task& task, Waiter& waiter, const std::function<void(Remote&)>& job) {
    const auto saved = Registers::of(task.tid);
    if (!saved) return;
    try {
        Remote remote(task, waiter, *saved);
        job(remote);
        remote.restore();
    } catch (const ThreadGone&) {
        // Its end is in the queue, and it has no state left to restore.
    }
}

Remote::Remote(Task& task, Waiter& waiter, const Registers& saved)
    : task_(task), waiter_(waiter), saved_(saved), origin_(task.stop) {}

pid_t Remote::tid() const {
    return task_.tid;
}

bool Remote::has_memory_to_itself() const {
    return task_.process->threads == 1 && !task_.process->shares_memory;
}

void Remote::advance_to(Stop stop) {
    for (long signal = 0;;) {
        ::ptrace(PTRACE_SYSCALL, task_.tid, nullptr, signal);
        const Report report = waiter_.await(task_.tid);
        const int event = report.status.event();
        if (task_.exiting || event == PTRACE_EVENT_EXEC) {
            waiter_.reports().push_back(report);
            if (report.exit.signal == SIGSYS) refused(task_);
            throw ThreadGone{};
        }
        if (task_.stop == stop) return;
        // Every signal is blocked, but for SIGSTOP and those that the call itself forces.
        signal = task_.stop == Stop::other && event == 0 ? report.status.stop_signal() : 0;
        if (signal != 0 && signal != SIGSTOP) refused(task_);
        met_group_stop_ = met_group_stop_ || task_.stop == Stop::event;
    }
}

void Remote::begin() {
    used_ = true;
    instruction_ = find_call_instruction(task_.tid, saved_);
    saved_.set_args(saved_.args());  // They may be read on demand, and our calls replace them.
    const std::uint64_t all = ~std::uint64_t{0};
    ::ptrace(PTRACE_GETSIGMASK, task_.tid, sizeof mask_, &mask_);
    ::ptrace(PTRACE_SETSIGMASK, task_.tid, sizeof all, &all);
    if (saved_.is_rewound()) recover_restart();
}

// How a rewound call goes on is known only to the kernel's signal code, which the thread must now
// leave. Its next call shows whether it would have gone on with the time that was left.
void Remote::recover_restart() {
    advance_to(Stop::call_entry);
    auto entering = Registers::of(task_.tid);
    if (!entering) throw ThreadGone{};
    if (task_.pending && task_.pending->restart) {
        saved_.set_result(*task_.pending->restart);
    } else if (entering->number() == SYS_restart_syscall) {
        saved_.set_result(restart_with_block);
    }
    entering->set_number(SYS_getpid);
    entering->store(task_.tid);
    advance_to(Stop::call_exit);
}

long Remote::make_call(int number, const Args& args) {
    if (!used_) begin();
    Registers registers = saved_;
    if (task_.stop == Stop::seccomp) {
        registers.set_number(number);
        registers.set_args(args);
    } else {
        registers.prepare_call(instruction_, number, args);
    }
    registers.store(task_.tid);
    advance_to(Stop::call_exit);
    const auto after = Registers::of(task_.tid);
    if (!after) throw ThreadGone{};
    // The tracer's own interrupt can still be pending.
    const long result = after->result();
    const bool met_limit = result == -EMFILE || (number == SYS_dup3 && result == -EBADF);
    return is_restart(result) || (met_limit && lift_descriptor_limit()) ? make_call(number, args)
                                                                        : result;
}

// A real event needs none of the program's descriptors, so a job may go past the soft limit.
bool Remote::lift_descriptor_limit() {
    if (descriptor_limit_ != 0) return false;
    descriptor_limit_ = put(rlimit{});
    call(SYS_prlimit64, 0, RLIMIT_NOFILE, 0, descriptor_limit_);
    const rlim_t most = get<rlimit>(descriptor_limit_).rlim_max;
    return call(SYS_prlimit64, 0, RLIMIT_NOFILE, put(rlimit{most, most}), 0) == 0;
}

std::uint64_t Remote::put_bytes(std::string_view bytes) {
    const std::uint64_t size = (bytes.size() + 15) / 16 * 16;
    if (scratch_.empty() || size > room_) {
        room_ = std::max<std::uint64_t>(size, 16384);
        const long address =
            call(SYS_mmap, 0, room_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        checked(address, "cannot map memory in process " + task_.process->lineage);
        scratch_.emplace_back(address, room_);
    }
    room_ -= size;
    const std::uint64_t address = scratch_.back().first + room_;
    poke_bytes(task_.tid, address, bytes);
    return address;
}

void Remote::restore() {
    if (!used_) return;
    if (descriptor_limit_ != 0) call(SYS_prlimit64, 0, RLIMIT_NOFILE, descriptor_limit_, 0);
    for (const auto& [address, size] : scratch_) call(SYS_munmap, address, size);

    if (origin_ == Stop::seccomp) {
        Registers again = saved_;
        again.prepare_call(instruction_, saved_.number(), saved_.args());
        again.store(task_.tid);
        advance_to(Stop::seccomp);
    } else if (Registers::forgets_calls && saved_.number() >= 0) {
        // The kernel restarts a call with the first argument of the last that was made.
        make_call(SYS_getpid, saved_.args());
    }
    saved_.store(task_.tid);
    if (origin_ == Stop::event) {
        task_.interrupt();
        advance_to(Stop::event);
    }
    ::ptrace(PTRACE_SETSIGMASK, task_.tid, sizeof mask_, &mask_);
    // Only on its way through the kernel's signal code does a thread restart a call, see signals
    // that came while they were blocked, or join a group stop.
    if (origin_ == Stop::call_exit || met_group_stop_ ||
        (origin_ == Stop::seccomp && proc::status(task_.tid).has_signal_due())) {
        task_.interrupt();
    }
}

}  // namespace faultrun::trace
