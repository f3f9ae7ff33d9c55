// What a listener may ask of the tracer.

#include <poll.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "trace/core/descriptors.hpp"
#include "trace/core/proc.hpp"
#include "trace/core/remote.hpp"
#include "trace/core/tracee.hpp"
#include "trace/core/tracer.hpp"

namespace faultrun::trace {

namespace {

// A thread in uninterruptible sleep stops only when it wakes, and its jobs wait until then.
constexpr Duration pause_patience = std::chrono::seconds(2);

// In these stops a thread is halfway into or through a call that does not block.
bool is_in_brief_stop(const Task& task, const Report& report) {
    const int event = report.status.event();
    return task.stop == Stop::call_entry ||
           (task.stop == Stop::other && event != 0 && event != PTRACE_EVENT_EXEC);
}

// /proc does not show a call that the kernel has rewound.
std::optional<proc::Sleep> call_of(const Task& task) {
    if (task.held && task.pending) {
        return proc::Sleep{task.pending->call.syscall->number, task.pending->call.args};
    }
    if (Registers::forgets_calls && task.stop != Stop::none) {
        const auto registers = Registers::of(task.tid);
        if (registers && registers->is_rewound()) {
            return proc::Sleep{registers->number(), registers->args()};
        }
    }
    return proc::sleeping_in(task.tid);
}

}  // namespace

void Tracer::at(Time time, std::function<void()> action) {
    timers_.emplace(time, std::move(action));
}

std::vector<Caller> Tracer::threads() const {
    std::vector<Caller> list;
    for (const Task* task : tasks_.all()) {
        if (!task->exiting) list.push_back(task->caller());
    }
    return list;
}

std::vector<Caller> Tracer::processes() const {
    std::vector<Caller> list = threads();
    std::set<pid_t> seen;
    std::erase_if(list, [&](const Caller& thread) { return !seen.insert(thread.pid).second; });
    return list;
}

std::optional<Caller> Tracer::parent_of(pid_t pid) const {
    const auto threads = tasks_.threads_of(proc::status(pid).parent);
    return threads.empty() ? std::nullopt : std::optional(threads[0]->caller());
}

std::vector<Target> Tracer::descriptors(const Caller& process) {
    std::vector<Target> targets;
    for (const int fd : proc::open_descriptors(process.tid)) {
        if (auto target = decoder_.descriptor(process, fd)) targets.push_back(std::move(*target));
    }
    return targets;
}

const Call* Tracer::call_in_progress(pid_t tid, std::uint64_t id) const {
    const Task* task = tasks_.find_in_call(tid, id);
    if (task == nullptr || task->exiting) return nullptr;
    return task->stop != Stop::call_exit || CallFlow::was_cut(*task) ? &task->pending->call
                                                                     : nullptr;
}

void Tracer::signal_process(pid_t pid, int signal, pid_t preferred) {
    std::vector<Task*> threads = tasks_.threads_of(pid);
    if (threads.size() > 1 && signal != SIGKILL) {
        // kill(2) would pass over a thread that happens to be in a ptrace stop.
        std::ranges::stable_sort(threads, {}, [&](const Task* task) {
            return task->tid == pid ? 0 : task->tid == preferred ? 1 : 2;
        });
        for (Task* task : threads) {
            if (!proc::status(task->tid).blocks(signal)) return task->raise(signal, ::getpid());
        }
    }
    if (!threads.empty()) signal_tracee(pid, signal);
}

void Tracer::signal_thread(const Caller& thread, int signal) {
    signal_tracee_thread(thread.pid, thread.tid, signal);
}

// A stop can cut a long call short, and a main thread that is stopped loses its signals to the
// others. So the best one to stop is another thread that only waits.
void Tracer::stop_a_thread(pid_t pid) {
    std::vector<Task*> threads = tasks_.threads_of(pid);
    if (std::ranges::any_of(threads, &Task::can_run_calls)) return;
    std::erase_if(threads, [](const Task* task) { return task->in_vfork; });
    if (threads.empty()) return;
    const auto idle = std::ranges::find_if(threads, [&](const Task* task) {
        const auto sleep = task->tid != pid ? proc::sleeping_in(task->tid) : std::nullopt;
        return sleep && sys::syscall_by_number(sleep->number).family == sys::Family::wait;
    });
    pause_threads((idle != threads.end() ? *idle : threads.back())->tid);
}

void Tracer::pause_threads(std::optional<pid_t> only) {
    const auto is_meant = [&](const Task& task) { return !only || task.tid == *only; };
    const auto runs = [&](const Task* task) {
        return is_meant(*task) && task->stop == Stop::none && !task->exiting && !task->in_vfork;
    };
    waiter_.collect();
    for (Task* task : tasks_.all()) {
        if (is_meant(*task) && task->stop == Stop::none && !task->exiting) task->interrupt();
    }
    const bool was_pausing = std::exchange(pausing_, true);
    auto& reports = waiter_.reports();
    for (const Time deadline = Clock::now() + pause_patience; Clock::now() < deadline;) {
        // All other reports stay in the queue, so that the listener is not entered twice.
        const auto passing = std::ranges::find_if(reports, [&](const Report& report) {
            const Task* task = tasks_.find(report.tid);
            return task != nullptr && is_meant(*task) && is_in_brief_stop(*task, report);
        });
        if (passing != reports.end()) {
            const Report report = *passing;
            reports.erase(passing);
            dispatch(report);
            continue;
        }
        if (std::ranges::none_of(tasks_.all(), runs)) break;
        interrupts_.wait(std::min(deadline, Clock::now() + std::chrono::milliseconds(20)));
        waiter_.collect();
    }
    pausing_ = was_pausing;
}

bool Tracer::in_process_now(pid_t pid, const std::function<void(Remote&)>& job) {
    const auto threads = tasks_.threads_of(pid);
    const auto found = std::ranges::find_if(threads, &Task::can_run_calls);
    if (found == threads.end()) return false;
    Remote::run(**found, waiter_, job);
    return true;
}

// Asking takes a dozen stops, so the answer is kept for a connection, whose peer never changes.
std::string Tracer::peer_of(pid_t pid, int fd) {
    constexpr std::size_t most_kept = 10000;
    const FileId socket = describe_path(proc::fd_path(pid, fd)).id;
    if (const auto known = peers_.find(socket); known != peers_.end()) return known->second;
    if (peers_.size() == most_kept) peers_.clear();
    std::string name;
    in_process_now(pid, [&](Remote& remote) {
        if (tasks_.find(remote.tid())->has_own_filter()) return;
        name = peer_name(remote, fd);
        const bool is_connection =
            !name.empty() && socket_option(remote, fd, SO_TYPE) != SOCK_DGRAM;
        if (is_connection && socket != FileId{}) peers_[socket] = name;
    });
    return name;
}

std::string Tracer::own_name_of(pid_t pid, int fd) {
    std::string name;
    in_process_now(pid, [&](Remote& remote) {
        if (!tasks_.find(remote.tid())->has_own_filter()) name = own_name(remote, fd);
    });
    return name;
}

void Tracer::in_process(pid_t pid, std::function<void(Remote&)> job) {
    decoder_.cache().clear();  // The job may replace descriptors.
    const auto threads = tasks_.threads_of(pid);
    if (threads.empty() || in_process_now(pid, job)) return;
    threads[0]->process->jobs.push_back(std::move(job));
    for (Task* task : threads) task->interrupt();
}

bool Tracer::has_own_filter(pid_t pid) const {
    return std::ranges::any_of(tasks_.threads_of(pid), &Task::has_own_filter);
}

void Tracer::add_filter(pid_t pid, const std::vector<Watch>& watches) {
    const Task* leader = tasks_.find(pid);
    if (leader == nullptr) return;
    FilterChain& filters = leader->process->filters;
    const std::vector<Watch> lacking = filters.lacking(watches);
    if (lacking.empty() || filters.is_full() || has_own_filter(pid)) return;
    in_process(pid, [&filters, lacking](Remote& remote) { filters.add(remote, lacking); });
}

void Tracer::follow_all_calls() {
    flow_.follow_next(UINT64_MAX);
    for (Task* task : tasks_.all()) {
        // A sleeping thread is stopped too, or it would wake up unwatched.
        if (task->stop == Stop::none && !task->pending) task->interrupt();
    }
}

bool Tracer::inspect(const std::function<bool(const ThreadState&)>& visit) {
    return std::ranges::all_of(tasks_.all(), [&](const Task* task) {
        if (task->exiting) return true;
        const auto sleep = call_of(*task);
        const bool asleep = sleep && (task->stop == Stop::none || CallFlow::was_cut(*task));
        const auto described =
            sleep && !task->pending ? flow_.describe(*task, sleep->number, sleep->args) : nullptr;
        const PendingCall* pending = task->pending ? task->pending.get() : described.get();
        return visit({task->caller(), pending != nullptr ? &pending->call : nullptr, asleep,
                      task->group_stopped,
                      pending != nullptr && pending->phase == PendingCall::Phase::stalled});
    });
}

Time Tracer::next_action() const {
    const auto lives = [](const auto& early) { return !early.second.has_ended(); };
    if (std::ranges::any_of(unannounced_, lives)) return now();
    return timers_.empty() ? Time::max() : timers_.begin()->first;
}

bool Tracer::has_input() const {
    return std::ranges::any_of(readers_, [](const auto& reader) {
        pollfd entry{reader.first, POLLIN, 0};
        return ::poll(&entry, 1, 0) > 0;
    });
}

bool Tracer::has_work_ahead() {
    waiter_.collect();
    return !timers_.empty() || !waiter_.reports().empty();
}

bool Tracer::is_frozen() const {
    return std::ranges::all_of(tasks_.all(), [&](const Task* task) {
        // A main thread that has left stays until the others have.
        if (task->exiting)
            return task->tid == task->process->pid && !tasks_.threads_of(task->tid).empty();
        return task->can_run_calls() && CallFlow::was_cut(*task) &&
               !proc::status(task->tid).has_signal_due();
    });
}

}  // namespace faultrun::trace
