#include "story/evidence.hpp"

#include <algorithm>
#include <array>
#include <csignal>

#include "sys/lookup.hpp"

namespace faultrun::story {

ThreadId main_thread(const Launch& launch) {
    return launch.processes.empty() ? ThreadId{} : ThreadId{launch.processes.front().lineage};
}

bool is_after_stop(const Launch& launch, Duration time) {
    return launch.stopped && time >= *launch.stopped;
}

bool only_awaits_connections(const Launch& launch) {
    // A server's other threads rest on conditions, timers, signals, children and event loops.
    const auto is_held_up = [](const BlockedThread& it) {
        using enum Wait::For;
        constexpr std::array obstacles{mutex,     held_mutex,     abandoned_mutex,
                                       file_lock, injected_delay, continuation};
        const sys::Syscall* syscall = sys::find_syscall(it.syscall);
        const auto family = syscall != nullptr ? syscall->family : sys::Family::none;
        const auto is_no_pipe = [](const AwaitedFile& file) {
            return file.pipe == AwaitedFile::Pipe::none;
        };
        return sys::contains(obstacles, it.wait.what) || family == sys::Family::write ||
               family == sys::Family::connect ||
               (family == sys::Family::read && std::ranges::any_of(it.wait.files, is_no_pipe));
    };
    return !launch.activity.repeating && !launch.activity.burning &&
           std::ranges::any_of(launch.blocked, awaits_connections) &&
           std::ranges::none_of(launch.blocked, is_held_up);
}

bool has_stuck_workload(const Observation& run) {
    return run.workload && run.workload->stuck;
}

bool has_failed_recovery(const Scenario& scenario, const Observation& run) {
    return run.recovery() != nullptr && !judge::recovery_succeeded(scenario, *run.recovery());
}

bool is_cut_afterwards(const JudgedRun& judged) {
    const Fault* cut = find_power_loss(judged.scenario);
    return judged.run.power_cut && cut != nullptr && !names_a_moment(cut->selector, cut->timing);
}

bool has_finding(const JudgedRun& judged, Outcome outcome) {
    return sys::contains(judged.judgement.findings, outcome);
}

const ProcessRecord* find_process(const Launch& launch, const std::string& lineage) {
    const auto found = std::ranges::find(launch.processes, lineage, &ProcessRecord::lineage);
    return found == launch.processes.end() ? nullptr : &*found;
}

const RaisedException* uncaught_in_thread(const Launch& launch, const ThreadId& thread) {
    const auto last = std::find_if(launch.exceptions.rbegin(), launch.exceptions.rend(),
                                   [&](const auto& it) { return it.thread == thread; });
    // A runtime names the thread that an exception ends, and a logged trace names none.
    return last == launch.exceptions.rend() || last->exception.thread_name.empty() ? nullptr
                                                                                   : &*last;
}

const RaisedException* uncaught_in_process(const Launch& launch, const ProcessRecord& process) {
    // After an uncaught exception a runtime exits or aborts, and Python may resend SIGINT.
    const int signal = process.exit.signal;
    const bool by_runtime = signal == 0 || ((signal == SIGABRT || signal == SIGINT) &&
                                            process.ended_by.kind == Sender::Kind::itself);
    return by_runtime && judge::origin_of_crash(launch, process) == &process
               ? judge::last_exception(launch, process.lineage)
               : nullptr;
}

std::vector<Casualty> casualties(const Launch& launch) {
    std::vector<Casualty> found;
    for (const TimelineEvent& step : launch.timeline) {
        if (step.as<ThreadEnded>() != nullptr && uncaught_in_thread(launch, step.thread) != nullptr)
            found.push_back({.is_thread = true, .id = step.thread});
        const std::string& lineage = step.thread.process;
        if (step.as<ProcessEnded>() == nullptr || lineage == main_thread(launch).process) continue;
        const ProcessRecord* process = find_process(launch, lineage);
        if (process == nullptr || process->exit == sys::Exit{}) continue;
        const bool signalled = process->exit.signal != 0;
        // A program that ends its own children with a signal has lost none.
        const bool killed = signalled && process->ended_by.kind != Sender::Kind::process;
        const bool raised = uncaught_in_process(launch, *process) != nullptr;
        // A server that shuts down ends its children in whatever way it likes.
        const Sender& sender = process->ended_by;
        if (is_after_stop(launch, step.time) && !raised && !sender.is_own_doing() &&
            sender.kind != Sender::Kind::fault)
            continue;
        const bool was_hit = std::ranges::any_of(
            launch.injections, [&](const auto& it) { return it.thread.process == lineage; });
        if (killed || raised || was_hit)
            found.push_back({.id = step.thread, .died = signalled || raised});
    }
    return found;
}

const Injection* telling_injection(const JudgedRun& judged, std::size_t fault) {
    const Launch* launch = judged.launch_of(fault);
    if (launch == nullptr) return nullptr;
    const Injection* first = nullptr;
    for (const Injection& injection : launch->injections) {
        if (injection.fault != fault) continue;
        // An event may first be met by a call that nobody checks, such as the ioctl of isatty.
        const sys::Syscall* syscall = sys::find_syscall(injection.syscall);
        if (injection.nth > 0 || (syscall != nullptr && syscall->family != sys::Family::none))
            return &injection;
        if (first == nullptr) first = &injection;
    }
    return first;
}

bool fails_without_faults(const JudgedRun& judged) {
    return judged.baseline != nullptr && judged.baseline->error.empty() &&
           !judge::survived(judged.scenario, *judged.baseline);
}

bool shows_nothing(const JudgedRun& judged) {
    return judged.judgement.verdict == judge::Verdict::inconclusive &&
           (std::ranges::none_of(judged.run.faults, &FaultRecord::took_effect) ||
            fails_without_faults(judged));
}

}  // namespace faultrun::story
