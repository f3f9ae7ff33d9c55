#include "trace/core/tracer.hpp"

#include <elf.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "sys/fd.hpp"
#include "sys/lookup.hpp"
#include "trace/core/proc.hpp"
#include "trace/core/remote.hpp"
#include "trace/core/timeouts.hpp"
#include "trace/core/tracee.hpp"
#include "trace/filter/seccomp_filter.hpp"

namespace faultrun::trace {

namespace {

using namespace std::chrono_literals;

// How long a new process waits for its creator's event: before the tracer looks whether any thread
// of its parent can still report one, and at most.
constexpr Duration clone_event_delay = 5ms;
constexpr Duration clone_event_patience = 500ms;

// A thread does not sleep interruptibly between making a child and its event.
bool may_report_clone(const Task* task) {
    return task->stop != Stop::none || proc::status(task->tid).state != 'S';
}

// Its report may be out of date: calls run inside the thread end in a stop of their own.
bool is_in_group_stop(const Task& task) {
    const auto info = stop_info(task.tid);
    return info && info->si_signo != SIGTRAP;
}

// Says why the program that a process has just started cannot be traced faithfully, or gives "".
std::string limit_of(const Process& process) {
    struct stat info {};
    if (::stat(proc::path(process.pid, "exe").c_str(), &info) < 0) {
        return errno != EACCES ? ""
                               : "process " + process.lineage +
                                     " runs a program that this user may not read, so faultrun "
                                     "cannot see what its calls act on: make the file readable";
    }
    const bool changes_user = (info.st_mode & S_ISUID) != 0 && info.st_uid != ::geteuid();
    const bool changes_group = (info.st_mode & S_ISGID) != 0 && info.st_gid != ::getegid();
    if (!changes_user && !changes_group) return "";
    return process.program +
           " is setuid or setgid, which has no effect under faultrun: if it needs those rights, "
           "run faultrun as a user who has them";
}

}  // namespace

Tracer::Tracer(Invocation invocation, Listener& listener)
    : invocation_(std::move(invocation)),
      listener_(listener),
      decoder_(
          invocation_.streams, [this](pid_t pid, int fd) { return peer_of(pid, fd); },
          [this](pid_t pid, int fd) { return own_name_of(pid, fd); }) {}

Tracer::~Tracer() {
    kill_all();
}

SkippingClock& Tracer::use_skipping_clock(Duration lead) {
    SkippingClock& clock = clock_.emplace(*this, tasks_, waiter_, flow_, lead);
    flow_.use_clock(clock);
    return clock;
}

void Tracer::start(Plans plans) {
    const std::vector<Watch> watches = narrower_.start(std::move(plans), invocation_);
    launched_.emplace(invocation_, build_filter(watches));
    has_tracees_ = true;
    const Task& root = tasks_.add_root(launched_->pid());
    root.process->filters = FilterChain(watches);
    listener_.process_started(root.caller());
}

void Tracer::on_readable(int fd, std::function<bool()> handler) {
    readers_.erase(fd);
    if (handler) readers_[fd] = std::move(handler);
}

void Tracer::wait(Time deadline) {
    std::vector<pollfd> fds;
    fds.reserve(readers_.size() + 1);
    for (const auto& reader : readers_) fds.push_back({reader.first, POLLIN, 0});
    interrupts_.wait(fds, deadline);
    for (const pollfd& fd : fds) {
        if (fd.revents != 0 && !readers_.at(fd.fd)()) readers_.erase(fd.fd);
    }
}

void Tracer::step(Time deadline, Time cutoff) {
    if (clock_) deadline = std::min(deadline, clock_->next_wake_up() - lead());
    deadline = std::min(deadline, sampler_.next_look());
    auto& reports = waiter_.reports();
    // waitpid favours the newest tracee, so a whole round is collected before any is resumed.
    bool alive = true;
    const auto collect = [&] {
        alive = waiter_.collect();
        return !reports.empty() || !alive;
    };
    // While all calls are followed, the tracer's load is measured, which polling would distort.
    const bool may_poll = !flow_.follows_all() && deadline != Time{};
    // A clock that skips has its next deadline within microseconds.
    const auto has_work = [&] {
        return collect() || (!timers_.empty() && timers_.begin()->first <= now()) ||
               (clock_ && Clock::now() >= deadline);
    };
    if (!may_poll || !poller_.poll(has_work, [this] { wait(Time{}); })) {
        // A reader may have set a timer during the polling.
        if (!timers_.empty()) deadline = std::min(deadline, timers_.begin()->first - lead());
        const Time start = Clock::now();
        wait(reports.empty() ? deadline : Time{});
        const Duration time = Clock::now() - start;
        poller_.slept(time, collect());
    }
    for (std::size_t round = reports.size(); round > 0 && !reports.empty(); --round) {
        const Report report = reports.front();
        reports.pop_front();
        dispatch(report);
        if (round > 1 && Clock::now() >= cutoff) break;
    }
    adopt_unannounced();
    has_tracees_ = alive || !reports.empty();
    const Time time = now();
    if (time - lead() >= sampler_.next_look()) sampler_.look(tasks_, cutoff, lead());
    while (!timers_.empty() && timers_.begin()->first <= time) {
        timers_.extract(timers_.begin()).mapped()();
    }
    if (clock_) clock_->wake_due();
}

void Tracer::resume(Task& task, int signal) {
    if (task.stop == Stop::none || task.awaits_end_of != 0) return;
    const bool must_stop_again = pausing_ || !task.process->jobs.empty();
    if (must_stop_again) {
        task.held = false;
        task.interrupt();
    }
    const auto request = task.entering_handler                 ? PTRACE_SINGLESTEP
                         : task.pending || flow_.follows_all() ? PTRACE_SYSCALL
                                                               : PTRACE_CONT;
    task.stop = Stop::none;
    task.is_being_woken = false;
    task.last_sleep.reset();
    if (!task.held) ::ptrace(request, task.tid, nullptr, static_cast<long>(signal));
}

void Tracer::dispatch(const Report& report) {
    if (clock_) clock_->thread_stopped(report.tid);
    Task* task = tasks_.find(report.tid);
    if (task == nullptr) {
        // One that has ended is kept only for its creator's event, and its id may be in use again.
        Unannounced& early = unannounced_[report.tid];
        if (early.has_ended()) early = {};
        return early.reports.push_back(report);
    }
    const int event = report.status.event();
    if (report.status.ended()) return on_end(*task, report.exit);
    if (event == PTRACE_EVENT_EXIT) {
        if (report.own_exit) listener_.thread_ended(task->caller());
        return;
    }
    if (event == PTRACE_EVENT_EXEC) return on_exec(report);
    if (report.is_clone()) on_clone(*task, report);
    if (task->exiting || report.superseded) return;  // Killed since it stopped.

    while (task->can_run_calls() && !task->process->jobs.empty()) {
        for (const auto& job : std::exchange(task->process->jobs, {})) {
            if (task->can_run_calls()) Remote::run(*task, waiter_, job);
        }
    }
    switch (task->stop) {
        case Stop::none: return;
        case Stop::call_entry: flow_.at_entry(*task); break;
        case Stop::seccomp:
            if (started_) flow_.at_seccomp(*task);
            break;
        case Stop::call_exit:
            if (Registers::forgets_calls) guard_socket_waits(*task);
            if (task->stop == Stop::call_exit) flow_.at_exit(*task);
            break;
        case Stop::event:
            task->group_stopped = is_in_group_stop(*task);
            if (!task->group_stopped) {
                flow_.at_wake_up(*task);
                break;
            }
            flow_.at_group_stop(*task);
            task->stop = Stop::none;
            task->is_being_woken = false;
            ::ptrace(PTRACE_LISTEN, task->tid, nullptr, nullptr);
            return;
        case Stop::other:
            if (event == 0) return on_signal(*task, report.status.stop_signal());
            task->in_vfork = event == PTRACE_EVENT_VFORK;
            break;
    }
    resume(*task);
}

void Tracer::on_clone(Task& task, const Report& report) {
    const pid_t tid = report.other;
    if (tid == 0 || tasks_.find(tid) != nullptr) return;
    // An end on record for an id that is a tracee's now was an earlier thread's.
    if (const auto early = unannounced_.find(tid);
        early != unannounced_.end() && early->second.has_ended() && is_tracee(tid)) {
        unannounced_.erase(early);
    }
    // The kind of event tells of the exit signal, not of whether this is a thread. The flags of a
    // 32-bit program are not known.
    const std::uint64_t flags = report.clone_flags;
    const bool is_thread = (flags & CLONE_THREAD) != 0 || ::tgkill(task.process->pid, tid, 0) == 0;
    add_task(task.process, tid, is_thread);
    decoder_.cache().clear();
    if (!narrows()) return;
    Process& child = *tasks_.find(tid)->process;
    if (!is_thread) child.shares_memory = (flags & CLONE_VM) != 0;
    if (!is_thread && (flags & (CLONE_VM | CLONE_VFORK)) == CLONE_VM)
        task.process->shares_memory = true;
    if (is_thread != ((flags & CLONE_FILES) != 0)) {
        narrower_.widen(*task.process);
        if (!is_thread) narrower_.widen(child);
    }
}

void Tracer::add_task(const std::shared_ptr<Process>& creator, pid_t tid, bool is_thread) {
    const Task& task =
        is_thread ? tasks_.add_thread(creator, tid) : tasks_.add_child(*creator, tid);
    if (const auto early = unannounced_.extract(tid)) {
        // They are older than anything in the queue.
        const std::vector<Report>& reports = early.mapped().reports;
        waiter_.reports().insert(waiter_.reports().begin(), reports.begin(), reports.end());
    }
    waiter_.recognise(tid);
    if (is_thread) return;
    narrower_.child_started(*creator, *task.process);
    listener_.process_started(task.caller());
}

// A thread that is killed inside fork reports no event, and its child lives on. A new thread needs
// no adoption, since it dies with its creator.
void Tracer::adopt_unannounced() {
    std::vector<std::pair<pid_t, std::shared_ptr<Process>>> adoptions;
    for (const auto& [tid, early] : unannounced_) {
        if (early.has_ended() || !is_tracee(tid)) continue;
        const Duration waited = Clock::now() - early.since;
        if (waited < clone_event_delay) continue;
        const proc::Status status = proc::status(tid);
        if (status.pid != tid) continue;
        const Task* parent = tasks_.find(status.parent);
        const bool is_lost = parent == nullptr || waited > clone_event_patience ||
                             std::ranges::none_of(tasks_.threads_of(parent->tid), may_report_clone);
        const std::shared_ptr<Process>& creator = parent != nullptr ? parent->process : last_ended_;
        if (is_lost && creator) adoptions.emplace_back(tid, creator);
    }
    for (const auto& [tid, creator] : adoptions) add_task(creator, tid, false);
}

void Tracer::on_exec(const Report& report) {
    const pid_t pid = report.tid;
    Task& task = tasks_.take_over_leader(report.other, pid);
    Process& process = *task.process;
    started_ = true;
    process.program = sys::base_name(
        sys::without_deleted_mark(sys::read_link(proc::path(pid, "exe")).value_or("")));
    process.started_as =
        sys::base_name(peek_string(pid, proc::auxiliary(pid, AT_EXECFN)).value_or(""));
    process.loader = Loader(pid);
    task.suspended.clear();
    process.shares_memory = false;
    narrower_.program_started(process);
    if (clock_) clock_->program_started(task);
    if (const auto pending = std::move(task.pending)) listener_.call_returned(pending->call, 0);
    if (const std::string limit = limit_of(process); !limit.empty()) listener_.notice(limit);
    listener_.program_started(task.caller());
    resume(task);
}

// A signal for the process wakes one thread, but another on its way out of a stop may take it. The
// first then returns EINTR or a short count with no stop of its own, unless its call is being
// followed.
void Tracer::guard_transfers(Task& task, const siginfo_t& info) {
    Process& process = *task.process;
    const bool for_thread = info.si_code == SI_TKILL || info.si_signo == SIGPIPE;
    if (process.guarded || process.threads == 1 || for_thread ||
        !proc::status(task.tid).ignores(info.si_signo))
        return;
    if (tasks_.threads_of(process.pid).size() < 2) return;
    process.guarded = true;
    pause();
    add_filter(process.pid, unrestarted_calls());
}

// Such a call's descriptor is forgotten by the time that an ignored signal has ended it.
void Tracer::guard_socket_waits(const Task& task) {
    if (!task.pending || !sets_socket_timeout(task.pending->call)) return;
    const Process& process = *task.process;
    if (process.filters.is_full() || process.filters.lacking(socket_waits()).empty()) return;
    pause();
    add_filter(process.pid, socket_waits());
}

// Returns whether the thread is still stopped for a signal. Calls that the listener runs inside it
// take it out of that stop, so the signal is then sent again and gets its details when it arrives.
bool Tracer::amend_signal(Task& task, siginfo_t& info) {
    const siginfo_t original = info;
    if (task.resent && task.resent->si_signo == info.si_signo) {
        info = *std::exchange(task.resent, std::nullopt);
    } else {
        const Stop stop = std::exchange(task.stop, Stop::event);
        listener_.amend_signal(task.caller(), info);
        const auto now = stop_info(task.tid);
        if (!now || task.exiting) return false;
        const bool has_moved = now->si_code == (SIGTRAP | PTRACE_EVENT_STOP << 8);
        if (has_moved && info.si_signo != 0) {
            task.resent = info;
            signal_tracee_thread(task.process->pid, task.tid, info.si_signo);
        }
        if (has_moved || info.si_signo == 0) {
            resume(task);
            return false;
        }
        task.stop = stop;
    }
    if (bytes_of(info) != bytes_of(original)) ::ptrace(PTRACE_SETSIGINFO, task.tid, nullptr, &info);
    return true;
}

void Tracer::on_signal(Task& task, int signal) {
    if (std::exchange(task.entering_handler, false) && signal == SIGTRAP) {
        flow_.at_handler(task);
        return resume(task);
    }
    if (signal == SIGTRAP && task.process->loader.take_trap(task.tid)) return resume(task);

    const auto stop = stop_info(task.tid);
    if (!stop) return;
    siginfo_t info = *stop;
    if (info.si_code == SI_TKILL && info.si_pid == ::getpid()) {
        if (const auto forged = task.forged.extract(signal)) {
            info.si_code = SI_USER;
            info.si_pid = forged.mapped();
            ::ptrace(PTRACE_SETSIGINFO, task.tid, nullptr, &info);
        }
    }
    if (!amend_signal(task, info)) return;
    signal = info.si_signo;
    guard_transfers(task, info);
    listener_.signalled(task.caller(), info);
    flow_.at_signal(task, signal);
    resume(task, signal);
}

void Tracer::on_end(Task& task, sys::Exit exit) {
    const Caller caller = task.caller();
    const std::shared_ptr<Process> process = task.process;
    tasks_.remove(caller.tid);
    // The kernel reports a leader's end only after that of all its threads.
    if (!caller.is_main()) return;
    tasks_.remove_other_threads(*process);
    if (!started_) launched_->throw_failure();
    if (caller.process == "1") exit_ = exit;
    if (clock_) clock_->process_ended(caller.pid);
    listener_.process_ended(caller, exit);
    last_ended_ = process;
    const auto awaits_it = [&](const Task& other) { return other.awaits_end_of == caller.pid; };
    for (Task* other : tasks_.select(awaits_it)) {
        other->awaits_end_of = 0;
        resume(*other);
    }
}

void Tracer::kill_all() {
    // A process in uninterruptible sleep may never end. PTRACE_O_EXITKILL covers what is left.
    const Time deadline = Clock::now() + 5s;
    auto& reports = waiter_.reports();
    const auto forget_or_kill = [&] {
        for (const Report& report : reports) {
            if (report.status.ended()) tasks_.remove(report.tid);
        }
        for (const Report& report : reports) signal_tracee(report.tid, SIGKILL);
        reports.clear();
    };
    for (const auto& early : std::exchange(unannounced_, {})) signal_tracee(early.first, SIGKILL);
    forget_or_kill();
    for (const Task* task : tasks_.all()) {
        if (task->tid == task->process->pid) signal_tracee(task->tid, SIGKILL);
    }
    while (has_tracees_ && Clock::now() < deadline) {
        has_tracees_ = waiter_.collect();
        forget_or_kill();
        try {
            if (has_tracees_) interrupts_.wait(deadline);
        } catch (const std::exception&) {
            // Everything is being ended already.
        }
    }
    has_tracees_ = false;
}

}  // namespace faultrun::trace
