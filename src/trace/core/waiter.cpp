#include "trace/core/waiter.hpp"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cerrno>

#include "sys/fd.hpp"
#include "trace/arch/registers.hpp"
#include "trace/core/sleep_sampler.hpp"

namespace faultrun::trace {

namespace {

unsigned long event_message(pid_t tid) {
    unsigned long message = 0;
    ::ptrace(PTRACE_GETEVENTMSG, tid, nullptr, &message);
    return message;
}

// The answers count only if the thread is still in the same stop after it has given them.
void read_event(Report& report) {
    const auto other = static_cast<pid_t>(event_message(report.tid));
    if (const auto registers = report.is_clone() ? Registers::of(report.tid) : std::nullopt)
        report.clone_flags = clone_flags(report.tid, registers->number(), registers->args());
    if (stop_info(report.tid)) report.other = other;
}

Stop kind_of_stop(const Report& report) {
    if (report.status.syscall_stop()) {
        constexpr unsigned long entry_message = 1;  // PTRACE_EVENTMSG_SYSCALL_ENTRY
        return event_message(report.tid) == entry_message ? Stop::call_entry : Stop::call_exit;
    }
    switch (report.status.event()) {
        case PTRACE_EVENT_SECCOMP: return Stop::seccomp;
        case PTRACE_EVENT_STOP: return Stop::event;
        default: return Stop::other;
    }
}

}  // namespace

bool Report::is_clone() const {
    const int event = status.event();
    return event == PTRACE_EVENT_CLONE || event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK;
}

std::optional<siginfo_t> stop_info(pid_t tid) {
    siginfo_t info{};
    if (::ptrace(PTRACE_GETSIGINFO, tid, nullptr, &info) < 0) return std::nullopt;
    if (info.si_signo == SIGTRAP && info.si_code == (SIGTRAP | PTRACE_EVENT_EXIT << 8)) {
        return std::nullopt;
    }
    return info;
}

std::optional<Report> Waiter::next(int flags, pid_t only) {
    int raw = 0;
    errno = 0;
    const pid_t tid = ::waitpid(only, &raw, __WALL | flags);
    if (tid <= 0) return std::nullopt;
    Report report{tid, sys::WaitStatus(raw)};
    if (report.status.ended()) {
        report.exit = report.status.exit();
    } else if (report.status.event() == PTRACE_EVENT_EXIT) {
        report.exit = sys::WaitStatus(static_cast<int>(event_message(tid))).exit();
        // Let it go at once: an exec, or its leader's end, may be waiting for it.
        const auto registers = Registers::of(tid);
        report.own_exit = registers && registers->number() == SYS_exit;
        ::ptrace(PTRACE_CONT, tid, nullptr, nullptr);
    } else if (report.is_clone()) {
        read_event(report);
    } else if (report.status.event() == PTRACE_EVENT_EXEC) {
        read_event(report);
        for (Report& earlier : reports_) earlier.superseded |= earlier.tid == tid;
    }
    mark(report);
    return report;
}

void Waiter::mark(const Report& report) {
    Task* task = tasks_.find(report.tid);
    if (task == nullptr) return;
    task->exiting = report.status.ended() || report.status.event() == PTRACE_EVENT_EXIT;
    task->stop = task->exiting ? Stop::none : kind_of_stop(report);
    SleepSampler::confirm(*task);
    if (report.status.event() != PTRACE_EVENT_EXEC) return;
    // A thread that execs reports under its leader's id, and never again under its own.
    for (Task* other : tasks_.threads_of(report.tid)) other->exiting = other != task;
}

void Waiter::recognise(pid_t tid) {
    for (const Report& report : reports_) {
        if (report.tid == tid) mark(report);
    }
}

// To wait for any tracee, the kernel walks the list of them all, and does so again for each report.
void Waiter::collect_one_by_one() {
    for (const Task* task : tasks_.all()) {
        if (task->stop != Stop::none) continue;
        if (const auto report = next(WNOHANG, task->tid)) reports_.push_back(*report);
    }
}

bool Waiter::collect() {
    constexpr int many_reports = 16;
    for (int found = 1; const auto report = next(WNOHANG); ++found) {
        reports_.push_back(*report);
        if (found % many_reports == 0) collect_one_by_one();
        // A lone thread that is in a call has nothing more to report.
        const bool in_call = report->status.event() == PTRACE_EVENT_SECCOMP;
        if (in_call && tasks_.size() == 1 && tasks_.find(report->tid) != nullptr) return true;
    }
    return errno != ECHILD;
}

Report Waiter::await(pid_t tid) {
    for (;;) {
        const auto report = next(0);
        if (!report && errno != EINTR) sys::throw_errno("waitpid");
        if (report && report->tid == tid) return *report;
        if (report) reports_.push_back(*report);
    }
}

}  // namespace faultrun::trace
