#include "trace/core/tasks.hpp"

#include <fmt/core.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include <algorithm>

#include "trace/arch/registers.hpp"
#include "trace/core/proc.hpp"
#include "trace/core/tracee.hpp"

namespace faultrun::trace {

Caller Task::caller() const {
    return {process->pid, tid, process->lineage, number, process->program, process->started_as};
}

bool Task::can_run_calls() const {
    return !exiting && (stop == Stop::seccomp || stop == Stop::call_exit || stop == Stop::event);
}

bool Task::has_own_filter() const {
    return proc::filter_count(tid) > proc::filter_count(::getpid()) + 1 + process->filters.added();
}

void Task::interrupt() {
    if (Registers::forgets_calls && stop == Stop::none && !pending) {
        was_woken = was_woken || proc::sleeping_in(tid);
    }
    ::ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr);
    if (stop == Stop::none && std::exchange(held, false))
        ::ptrace(PTRACE_SYSCALL, tid, nullptr, 0L);
}

void Task::raise(int signal, pid_t sender) {
    forged[signal] = sender;
    signal_tracee_thread(process->pid, tid, signal);
}

Task* Tasks::find(pid_t tid) const {
    const auto found = tasks_.find(tid);
    return found == tasks_.end() ? nullptr : found->second.get();
}

std::vector<Task*> Tasks::select(const std::function<bool(const Task&)>& wanted) const {
    std::vector<Task*> list;
    for (const auto& [tid, task] : tasks_) {
        if (wanted(*task)) list.push_back(task.get());
    }
    std::ranges::sort(list, {}, &Task::birth);
    return list;
}

Task* Tasks::find_in_call(pid_t tid, std::uint64_t call) const {
    Task* task = find(tid);
    return task != nullptr && task->pending && task->pending->call.id == call ? task : nullptr;
}

std::vector<Task*> Tasks::threads_of(pid_t pid) const {
    Task* leader = find(pid);
    if (leader != nullptr && leader->process->pid == pid && leader->process->threads == 1) {
        return leader->exiting ? std::vector<Task*>{} : std::vector{leader};
    }
    return select([&](const Task& task) { return task.process->pid == pid && !task.exiting; });
}

Task& Tasks::add_thread(const std::shared_ptr<Process>& process, pid_t tid) {
    auto& task = tasks_[tid] = std::make_unique<Task>();
    task->tid = tid;
    task->process = process;
    task->number = ++process->threads;
    task->birth = ++births_;
    return *task;
}

Task& Tasks::add_root(pid_t pid) {
    const Process root{.pid = pid,
                       .lineage = "1",
                       .children = std::make_shared<ChildNumbering>(ChildNumbering{"1"})};
    return add_thread(std::make_shared<Process>(root), pid);
}

Task& Tasks::add_child(Process& parent, pid_t pid) {
    // Without a limit, the names in an endless chain of forks would fill the memory.
    constexpr int deepest = 64;
    const std::string lineage =
        fmt::format("{}.{}", parent.children->lineage, ++parent.children->count);
    const bool is_deepest = std::ranges::count(lineage, '.') + 1 == deepest;
    const Process child{.pid = pid,
                        .lineage = lineage,
                        .children = is_deepest
                                        ? parent.children
                                        : std::make_shared<ChildNumbering>(ChildNumbering{lineage}),
                        .program = parent.program,
                        .started_as = parent.started_as,
                        .loader = parent.loader,
                        .filters = parent.filters,
                        .wide = parent.wide,
                        .behind = parent.behind};
    return add_thread(std::make_shared<Process>(child), pid);
}

Task& Tasks::take_over_leader(pid_t former_tid, pid_t pid) {
    std::unique_ptr<Task>& leader = tasks_.at(pid);
    if (former_tid != pid && tasks_.contains(former_tid)) {
        std::unique_ptr<Task> task = std::move(tasks_.extract(former_tid).mapped());
        task->tid = pid;
        task->number = leader->number;
        task->birth = leader->birth;
        task->stop = leader->stop;
        task->exiting = leader->exiting;
        leader = std::move(task);
    }
    remove_other_threads(*leader->process);
    return *leader;
}

void Tasks::remove_other_threads(const Process& process) {
    if (process.threads == 1) return;
    std::erase_if(tasks_, [&](const auto& entry) {
        return entry.second->process.get() == &process && entry.first != process.pid;
    });
}

}  // namespace faultrun::trace
