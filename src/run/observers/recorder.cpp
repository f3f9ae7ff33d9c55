#include "run/observers/recorder.hpp"

#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>

#include "faults/engine/stable_path.hpp"
#include "judge/judge.hpp"
#include "sys/lookup.hpp"
#include "trace/core/proc.hpp"

namespace faultrun::run {

namespace {

using From = Sender::Kind;
using trace::Caller;

constexpr std::size_t timeline_limit = 1000;
constexpr std::size_t exception_limit = 1000;
constexpr std::size_t process_limit = 2000;
constexpr std::size_t pid_limit = 100000;

// Runtimes send themselves these all the time.
bool is_routine(int signal) {
    return signal == SIGCHLD || signal == SIGURG || signal == SIGPROF || signal == SIGVTALRM ||
           signal == SIGWINCH || signal == SIGCONT || signal > SIGSYS;
}

}  // namespace

Recorder::Recorder(LaunchContext& context) : Observer(context) {
    utsname names{};
    ::uname(&names);
    host_name_ = names.nodename;
}

void Recorder::add(TimelineEvent event) {
    is_after_fault_ |= event.is_injection() || event.as<FaultChanged>() != nullptr;
    if (!launch_.timeline.empty() && launch_.timeline.back().repeats(event)) {
        ++launch_.timeline.back().count;
        return;
    }
    launch_.timeline_left_out += make_room(launch_.timeline, timeline_limit);
    launch_.timeline.push_back(std::move(event));
}

std::string Recorder::place_of(std::string_view path) const {
    return faults::stable_glob(path, pids_, host_name_);
}

void Recorder::caused_signal(int signal) {
    if (!sys::contains(launch_.fault_signals, signal)) launch_.fault_signals.push_back(signal);
}

void Recorder::exception(const RaisedException& raised) {
    add({raised.time, raised.thread,
         ExceptionPrinted{raised.exception.type, raised.exception.message}});
    // Whether the program has crashed goes by its last one, however many its children raise.
    const RaisedException* last = launch_.exceptions.size() == exception_limit
                                      ? judge::last_exception(launch_, context_.main_process)
                                      : nullptr;
    if (last != nullptr) {
        const auto middle = launch_.exceptions.begin() + exception_limit / 2;
        const auto place = launch_.exceptions.begin() + (last - launch_.exceptions.data());
        if (place >= middle) std::rotate(middle - 1, place, place + 1);
    }
    if (make_room(launch_.exceptions, exception_limit) > 0)
        context_.note(
            "there were more exceptions than are kept: some from the middle are left out");
    launch_.exceptions.push_back(raised);
}

void Recorder::relocate_exception(const ThreadId& thread, std::string place) {
    auto& all = launch_.exceptions;
    const auto last = std::ranges::find(all.rbegin(), all.rend(), thread, &RaisedException::thread);
    if (last != all.rend()) last->exception.relocate(std::move(place));
}

void Recorder::worked_on(const std::string& lineage) {
    for (auto raised = launch_.exceptions.rbegin(); raised != launch_.exceptions.rend(); ++raised) {
        if (raised->thread.process == lineage && std::exchange(raised->worked_on, true)) return;
    }
}

void Recorder::process_started(const Caller& process) {
    live_[process.pid] = {.record = {.lineage = process.process, .program = process.program}};
    if (pids_.size() < pid_limit) pids_.insert(process.pid);
}

void Recorder::program_started(const Caller& process) {
    live_.at(process.pid).record.program = process.program;
    context_.unwinder.forget(process.pid);
}

void Recorder::thread_ended(const Caller& thread) {
    const bool raised =
        !launch_.exceptions.empty() && launch_.exceptions.back().thread == id_of(thread);
    if (is_after_fault_ || raised) add({context_.now(), id_of(thread), ThreadEnded{}});
}

Sender Recorder::sender_of(const Caller& thread, const siginfo_t& info) const {
    const bool sent = info.si_code <= 0;
    if (info.si_code == SI_KERNEL &&
        (info.si_signo == SIGINT || info.si_signo == SIGQUIT || info.si_signo == SIGHUP))
        return {From::terminal};
    // The kernel's SIGPIPE says that the process sent it to itself.
    if (!sent || (info.si_signo == SIGPIPE && info.si_pid == thread.pid)) return {From::kernel};
    if (info.si_pid == ::getpid()) return {is_stop(info.si_signo) ? From::stop : From::fault};
    if (info.si_pid == thread.pid) return {From::itself};
    const auto sender = live_.find(info.si_pid);
    if (sender != live_.end()) return {From::process, sender->second.record.lineage};
    return {is_traced(info.si_pid) ? From::ended_process : From::outside};
}

void Recorder::signalled(const Caller& thread, const siginfo_t& info) {
    const int signal = info.si_signo;
    const Sender sender = sender_of(thread, info);
    if (is_routine(signal) && sender.kind != From::fault) return;
    // To die of the user's Ctrl-C is no crash.
    if (sender.kind == From::terminal) caused_signal(signal);
    LiveProcess& process = live_.at(thread.pid);
    process.senders[signal] = sender;
    const trace::proc::Status status = trace::proc::status(thread.tid);
    const bool harmless = status.catches(signal) || status.ignores(signal);
    // Some runtimes handle SIGSEGV as part of their work, and an ignored SIGPIPE says nothing new.
    if (harmless && sender.kind == From::kernel && (signal != SIGPIPE || status.ignores(signal)))
        return;
    if (!harmless) process.record.stack = context_.unwinder.stack(thread.pid, thread.tid);
    if (!is_after_fault_ && harmless) return;
    add({context_.now(), id_of(thread), SignalArrived{signal, sender, status.ignores(signal)}});
}

// SIGKILL makes no stop, so its sender is known only from the call that sends it.
void Recorder::add_to(trace::Plan& plan) const {
    plan.watches.push_back(
        {.syscall = SYS_kill, .only_if = {{1, trace::Condition::Test::int_equals, SIGKILL}}});
}

bool Recorder::call_decided(const trace::Call& call, const trace::Action& /*action*/) {
    if (call.syscall->number != SYS_kill || call.int_arg(1) != SIGKILL) return false;
    const pid_t pid = call.int_arg(0);
    const pid_t group = pid == 0 ? ::getpgid(call.caller.pid) : -pid;
    for (auto& [other, process] : live_) {
        if (other != pid && (pid > 0 || ::getpgid(other) != group)) continue;
        process.senders[SIGKILL] = other == call.caller.pid
                                       ? Sender{From::itself}
                                       : Sender{From::process, call.caller.process};
    }
    return false;
}

void Recorder::process_ended(const Caller& process, sys::Exit exit) {
    LiveProcess ended = std::move(live_.extract(process.pid).mapped());
    ProcessRecord& record = ended.record;
    context_.unwinder.forget(process.pid);
    record.ended = context_.now();
    record.exit = exit;
    if (exit.signal == 0) record.stack = {};
    if (const auto sender = ended.senders.find(exit.signal); sender != ended.senders.end()) {
        record.ended_by = sender->second;
    } else if (is_stop(exit.signal)) {
        record.ended_by = {From::stop};
    } else if (sys::contains(launch_.fault_signals, exit.signal)) {
        record.ended_by = {From::fault};
    }
    const bool is_program = record.lineage == context_.main_process;
    if (!is_after_fault_ && !is_program && exit == sys::Exit{}) return;
    add({context_.now(), {record.lineage}, ProcessEnded{exit, record.ended_by}});
    make_room(launch_.processes, process_limit);
    launch_.processes.insert(is_program ? launch_.processes.begin() : launch_.processes.end(),
                             record);
}

void Recorder::finish() {
    for (const auto& [pid, process] : live_) {
        const bool is_program = process.record.lineage == context_.main_process;
        if (!is_program && launch_.processes.size() >= process_limit) continue;
        launch_.processes.insert(
            is_program ? launch_.processes.begin() : launch_.processes.end(),
            {.lineage = process.record.lineage, .program = process.record.program});
    }
    // An exception is known only some lines after it began.
    std::ranges::stable_sort(launch_.timeline, {}, &TimelineEvent::time);
    std::ranges::stable_sort(launch_.exceptions, {}, &RaisedException::time);
}

}  // namespace faultrun::run
