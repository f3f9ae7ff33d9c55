#include "story/evidence.hpp"

#include <algorithm>
#include <csignal>

#include "sys/names.hpp"

namespace faultrun::story {

const model::ProcessRecord* find_process(const Observation& run, const std::string& lineage) {
    const auto found = std::ranges::find(run.processes, lineage, &model::ProcessRecord::lineage);
    return found == run.processes.end() ? nullptr : &*found;
}

const RaisedException* uncaught_in_thread(const Observation& run, const std::string& thread) {
    const auto last = std::find_if(run.exceptions.rbegin(), run.exceptions.rend(),
                                   [&](const auto& it) { return it.thread == thread; });
    // A runtime names the thread that an exception ends, and a logged trace names none.
    return last == run.exceptions.rend() || last->exception.thread_name.empty() ? nullptr : &*last;
}

const RaisedException* uncaught_in_process(const Observation& run,
                                           const model::ProcessRecord& process) {
    // After an uncaught exception a runtime exits or aborts, and Python may resend SIGINT.
    const int signal = process.exit.signal;
    const bool by_runtime = signal == 0 || ((signal == SIGABRT || signal == SIGINT) &&
                                            process.ended_by == model::itself);
    return by_runtime && judge::origin_of_crash(run, process) == &process
               ? judge::last_exception(run, process.lineage)
               : nullptr;
}

std::vector<Casualty> casualties(const Observation& run) {
    using Kind = model::TimelineEvent::Kind;
    std::vector<Casualty> found;
    for (const model::TimelineEvent& step : run.timeline) {
        if (step.kind == Kind::thread_end && uncaught_in_thread(run, step.thread) != nullptr)
            found.push_back({.is_thread = true, .id = step.thread});
        const std::string lineage = model::process_of(step.thread);
        if (step.kind != Kind::process_end || lineage == "1") continue;
        const model::ProcessRecord* process = find_process(run, lineage);
        if (process == nullptr || process->exit == sys::Exit{}) continue;
        const bool signalled = process->exit.signal != 0;
        // A program that ends its own children with a signal has lost none.
        const bool killed = signalled && !process->ended_by.starts_with("process");
        const bool raised = uncaught_in_process(run, *process) != nullptr;
        const bool was_hit = std::ranges::any_of(run.injections, [&](const auto& it) {
            return model::process_of(it.thread) == lineage;
        });
        if (killed || raised || was_hit)
            found.push_back({.id = lineage, .died = signalled || raised});
    }
    return found;
}

const model::Injection* telling_injection(const Observation& run, std::size_t fault) {
    const model::Injection* first = nullptr;
    for (const model::Injection& injection : run.injections) {
        if (injection.fault != fault) continue;
        // An event may first be met by a call that nobody checks, such as the ioctl of isatty.
        const sys::Syscall* syscall = sys::find_syscall(injection.syscall);
        if (injection.nth > 0 || (syscall != nullptr && syscall->family != sys::Family::none))
            return &injection;
        if (first == nullptr) first = &injection;
    }
    return first;
}

std::optional<int> error_of(const model::Injection& injection) {
    return sys::errno_number(injection.result);
}

bool fails_without_faults(const JudgedRun& finished) {
    return finished.baseline != nullptr && finished.baseline->error.empty() &&
           !judge::survived(finished.scenario, *finished.baseline);
}

bool shows_nothing(const JudgedRun& finished) {
    return finished.judgement.verdict == judge::Verdict::inconclusive &&
           (std::ranges::none_of(finished.run.faults, &model::FaultRecord::took_effect) ||
            fails_without_faults(finished));
}

}  // namespace faultrun::story
