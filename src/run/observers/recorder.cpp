#include "run/observers/recorder.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "faults/engine/stable_path.hpp"
#include "judge/judge.hpp"
#include "run/observers/call_counter.hpp"
#include "sys/names.hpp"
#include "trace/core/proc.hpp"

namespace faultrun::run {

namespace {

using Kind = model::TimelineEvent::Kind;
using trace::Caller;

constexpr std::size_t injection_limit = 1000;
constexpr std::size_t stacks_per_fault = 500;
constexpr std::size_t happening_limit = 1000;
constexpr std::size_t exception_limit = 1000;
constexpr std::size_t process_limit = 2000;
constexpr std::size_t hit_limit = 2000;
constexpr std::size_t recent_limit = 64;
constexpr std::size_t path_limit = 10000;
constexpr std::size_t note_limit = 20;
constexpr std::size_t pid_limit = 100000;

// Keeps both ends of a list: the oldest half for good, and the newest. Returns how many it cut.
template <class Item>
std::size_t make_room(std::vector<Item>& list, std::size_t limit) {
    if (list.size() < limit) return 0;
    const auto middle = list.begin() + static_cast<std::ptrdiff_t>(limit / 2);
    list.erase(middle, middle + static_cast<std::ptrdiff_t>(limit / 4));
    return limit / 4;
}

// Runtimes send themselves these all the time.
bool is_routine(int signal) {
    return signal == SIGCHLD || signal == SIGURG || signal == SIGPROF || signal == SIGVTALRM ||
           signal == SIGWINCH || signal == SIGCONT || signal > SIGSYS;
}

std::string host_name() {
    std::array<char, HOST_NAME_MAX + 1> name{};
    ::gethostname(name.data(), name.size() - 1);
    return name.data();
}

std::string on(const std::string& target) {
    return target.empty() ? "" : " on " + target;
}

}  // namespace

Recorder::Recorder(model::Observation& observation, std::string directory,
                   stacks::Unwinder& unwinder)
    : seen_(observation),
      directory_(std::move(directory)),
      unwinder_(unwinder),
      host_name_(host_name()),
      matches_(observation.faults.size()) {}

void Recorder::add(model::TimelineEvent happening) {
    if (!seen_.timeline.empty()) {
        model::TimelineEvent& last = seen_.timeline.back();
        if (last.thread == happening.thread && last.text == happening.text) {
            ++last.count;
            return;
        }
    }
    seen_.timeline_left_out += make_room(seen_.timeline, happening_limit);
    seen_.timeline.push_back(std::move(happening));
}

std::string Recorder::place_of(const std::string& target) const {
    return faults::stable_glob(target, pids_, host_name_);
}

void Recorder::matched(std::size_t fault, const Caller& caller, const trace::Target* target) {
    Matches& matches = matches_.at(fault);
    if (matches.first_thread == 0) matches.first_thread = caller.tid;
    if (matches.first_thread != caller.tid) seen_.faults[fault].concurrent = true;
    const bool is_file =
        target != nullptr && target->is_file() && target->type != trace::Target::Type::directory;
    if (const std::string_view path = is_file ? std::string_view(target->path) : "";
        path != matches.last_path) {
        matches.last_path = path;
        matches.last_glob =
            is_file ? place_of(std::string(faults::relative_to(directory_, path))) : "";
    }
    if (matches.recent.size() == recent_limit) matches.recent.pop_front();
    model::Hit& hit = matches.recent.emplace_back(model::Hit{++matches.count});
    if (is_file &&
        (matches.per_glob.size() < path_limit || matches.per_glob.contains(matches.last_glob))) {
        hit.path = matches.last_glob;
        hit.nth_on_path = ++matches.per_glob[hit.path];
    }
}

void Recorder::injected(std::size_t fault, const trace::Call& call, const trace::Target* target,
                        const std::string& result, std::uint64_t nth) {
    begun_ = true;
    model::FaultRecord& record = seen_.faults.at(fault);
    if (nth > 0 && record.hits.size() < hit_limit) {
        const auto& recent = matches_[fault].recent;
        const auto hit = std::ranges::find(recent, nth, &model::Hit::nth);
        record.hits.push_back(hit != recent.end() ? *hit : model::Hit{nth});
    }

    if (target != nullptr) static_cast<void>(*target->peer);
    model::Injection injection{.fault = fault,
                               .thread = call.caller.thread_id(),
                               .thread_name = *call.thread_name,
                               .syscall = std::string(call.syscall->name),
                               .target = target != nullptr ? target_text(*target, directory_) : "",
                               .result = result,
                               .nth = nth};
    injection.place = place_of(injection.target);
    injection.temporary = target != nullptr && temporaries_.contains(target->path);
    if (++matches_[fault].injections <= stacks_per_fault) {
        injection.stack = unwinder_.stack(call.caller.pid, call.caller.tid);
    }
    // Reading a first stack takes a while, and the program meets the fault only afterwards.
    injection.time = now();
    add({Kind::injection, injection.time, injection.thread,
         fmt::format("{}{}: {}", injection.syscall, on(injection.place), result)});
    seen_.injections_left_out += make_room(seen_.injections, injection_limit);
    seen_.injections.push_back(std::move(injection));
}

void Recorder::event_began(std::size_t fault, const std::string& name, const std::string& place) {
    begun_ = true;
    model::FaultRecord& record = seen_.faults.at(fault);
    if (!record.began) {
        record.began = now();
        record.began_on = place;
    }
    add({Kind::event, now(), "", name + " began" + on(place)});
}

void Recorder::event_ended(const std::string& text) {
    add({Kind::event, now(), "", text});
}

void Recorder::caused_signal(int signal) {
    if (std::ranges::count(seen_.fault_signals, signal) == 0) seen_.fault_signals.push_back(signal);
}

void Recorder::creates_exclusively(const trace::Call& call) {
    if (call.target() != nullptr && temporaries_.size() < path_limit)
        temporaries_.insert(call.target()->path);
}

void Recorder::failed_call(const trace::Call& call, long result) {
    const std::string target =
        call.target() != nullptr ? target_text(*call.target(), directory_) : "";
    add({Kind::failed_call, now(), call.caller.thread_id(),
         fmt::format("{}{}: {}", call.syscall->name, on(place_of(target)),
                     sys::errno_name(static_cast<int>(-result)))});
}

void Recorder::exception(const model::RaisedException& raised) {
    const model::Exception& exception = raised.exception;
    add({Kind::exception, raised.time, raised.thread,
         fmt::format("raised {}{}{}", exception.type, exception.message.empty() ? "" : ": ",
                     exception.message)});
    // Whether the program has crashed goes by its last one, however many its children raise.
    const model::RaisedException* last =
        seen_.exceptions.size() == exception_limit ? judge::last_exception(seen_, "1") : nullptr;
    if (last != nullptr) {
        const auto middle = seen_.exceptions.begin() + exception_limit / 2;
        const auto place = seen_.exceptions.begin() + (last - seen_.exceptions.data());
        if (place >= middle) std::rotate(middle - 1, place, place + 1);
    }
    if (make_room(seen_.exceptions, exception_limit) > 0)
        notice("there were more exceptions than are kept: some from the middle are left out");
    seen_.exceptions.push_back(raised);
}

void Recorder::worked_on(const std::string& lineage) {
    for (auto raised = seen_.exceptions.rbegin(); raised != seen_.exceptions.rend(); ++raised) {
        if (model::process_of(raised->thread) == lineage && std::exchange(raised->worked_on, true))
            return;
    }
}

void Recorder::notice(const std::string& text) {
    if (seen_.notes.size() < note_limit && std::ranges::count(seen_.notes, text) == 0) {
        seen_.notes.push_back(text);
    }
}

void Recorder::cannot_imitate(const std::string& text) {
    notice(text);
    if (seen_.unimitated.size() < note_limit && std::ranges::count(seen_.unimitated, text) == 0) {
        seen_.unimitated.push_back(text);
    }
}

void Recorder::process_started(const Caller& process) {
    live_[process.pid] = {.record = {.lineage = process.process, .program = process.program}};
    if (pids_.size() < pid_limit) pids_.insert(process.pid);
}

void Recorder::program_started(const Caller& process) {
    live_.at(process.pid).record.program = process.program;
    unwinder_.forget(process.pid);
}

void Recorder::thread_ended(const Caller& thread) {
    const bool raised =
        !seen_.exceptions.empty() && seen_.exceptions.back().thread == thread.thread_id();
    if (begun_ || raised) add({Kind::thread_end, now(), thread.thread_id(), "ended"});
}

std::string Recorder::sender_of(const Caller& thread, const siginfo_t& info) const {
    const bool sent = info.si_code <= 0;
    // The kernel's SIGPIPE says that the process sent it to itself.
    if (info.si_code == SI_KERNEL &&
        (info.si_signo == SIGINT || info.si_signo == SIGQUIT || info.si_signo == SIGHUP))
        return "the terminal";
    if (!sent || (info.si_signo == SIGPIPE && info.si_pid == thread.pid)) return model::the_kernel;
    if (info.si_pid == ::getpid()) return "a fault";
    if (info.si_pid == thread.pid) return model::itself;
    const auto sender = live_.find(info.si_pid);
    if (sender != live_.end()) return "process " + sender->second.record.lineage;
    return pids_.contains(info.si_pid) ? "a process that has ended" : "outside";
}

void Recorder::signalled(const Caller& thread, const siginfo_t& info) {
    const int signal = info.si_signo;
    const std::string sender = sender_of(thread, info);
    if (is_routine(signal) && sender != "a fault") return;
    // To die of the user's Ctrl-C is no crash.
    if (sender == "the terminal") caused_signal(signal);
    Live& process = live_.at(thread.pid);
    process.senders[signal] = sender;
    const trace::proc::Status status = trace::proc::status(thread.tid);
    const bool harmless = status.catches(signal) || status.ignores(signal);
    // Some runtimes handle SIGSEGV as part of their work, and an ignored SIGPIPE says nothing new.
    if (harmless && sender == model::the_kernel && (signal != SIGPIPE || status.ignores(signal)))
        return;
    if (!harmless) process.record.stack = unwinder_.stack(thread.pid, thread.tid);
    if (!begun_ && harmless) return;
    add({Kind::signal, now(), thread.thread_id(),
         sender == model::itself ? "sent itself " + sys::signal_name(signal)
                                 : fmt::format("got {} from {}{}", sys::signal_name(signal), sender,
                                               status.ignores(signal) ? ", and ignores it" : "")});
}

void Recorder::sends_kill(const Caller& sender, pid_t pid) {
    for (auto& [other, process] : live_) {
        const pid_t group = pid == 0 ? ::getpgid(sender.pid) : -pid;
        if (other != pid && (pid > 0 || ::getpgid(other) != group)) continue;
        process.senders[SIGKILL] =
            other == sender.pid ? model::itself : "process " + sender.process;
    }
}

void Recorder::process_ended(const Caller& process, sys::Exit exit) {
    Live ended = std::move(live_.extract(process.pid).mapped());
    model::ProcessRecord& record = ended.record;
    unwinder_.forget(process.pid);
    record.ended = now();
    record.exit = exit;
    if (exit.signal == 0) record.stack = {};
    if (const auto sender = ended.senders.find(exit.signal); sender != ended.senders.end()) {
        record.ended_by = sender->second;
    } else if (std::ranges::count(seen_.fault_signals, exit.signal) > 0) {
        record.ended_by = "a fault";
    }
    const bool is_program = record.lineage == "1";
    if (!begun_ && !is_program && exit == sys::Exit{}) return;
    add({Kind::process_end, now(), record.lineage + ":1",
         exit.describe() + (record.ended_by.empty() || record.ended_by == model::itself
                                ? ""
                                : " from " + record.ended_by)});
    make_room(seen_.processes, process_limit);
    seen_.processes.insert(is_program ? seen_.processes.begin() : seen_.processes.end(), record);
}

void Recorder::finish() {
    for (const auto& [pid, process] : live_) {
        const bool is_program = process.record.lineage == "1";
        if (!is_program && seen_.processes.size() >= process_limit) continue;
        seen_.processes.insert(
            is_program ? seen_.processes.begin() : seen_.processes.end(),
            {.lineage = process.record.lineage, .program = process.record.program});
    }
    for (std::size_t i = 0; i < matches_.size(); ++i) {
        for (const auto& entry : matches_[i].per_glob) seen_.faults[i].paths.push_back(entry.first);
    }
    // An exception is known only some lines after it began.
    std::ranges::stable_sort(seen_.timeline, {}, &model::TimelineEvent::time);
    std::ranges::stable_sort(seen_.exceptions, {}, &model::RaisedException::time);
}

}  // namespace faultrun::run
