#include "story/phrases.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "sys/names.hpp"

namespace faultrun::story {

namespace {

std::string on(const std::string& place) {
    return place.empty() ? "" : " on " + place;
}

std::string processes_text(const std::vector<std::string>& lineages) {
    return fmt::format("process{} {}", lineages.size() > 1 ? "es" : "", fmt::join(lineages, ", "));
}

std::string words(const AwaitedFile& file) {
    using enum AwaitedFile::Pipe;
    if (file.listens) return fmt::format("a connection (fd {})", file.fd);
    if (file.pipe == leaves) return file.target + ", which leads outside";
    std::string name = file.fd < 0 ? file.target : fmt::format("{} (fd {})", file.target, file.fd);
    if (file.pipe == none) return file.silence ? name + ", which is silent" : name;
    return fmt::format("{} in {}, whose {} end is held {}", file.pipe == data ? "data" : "room",
                       name, file.pipe == data ? "write" : "read",
                       file.other_end.empty() ? "outside" : "by " + processes_text(file.other_end));
}

std::string files_text(const Wait& wait) {
    std::string text;
    for (const AwaitedFile& file : wait.files) text += (text.empty() ? "" : "; or ") + words(file);
    return wait.files_left_out == 0 ? text
                                    : fmt::format("{}; or {} more", text, wait.files_left_out);
}

std::string words(const Wait& wait) {
    const bool names_none = wait.processes.empty();
    switch (wait.what) {
        using enum Wait::For;
        case unknown: break;
        case futex: return "a lock or condition";
        case condition_variable: return "a condition variable";
        case semaphore: return "a semaphore";
        case python_lock: return "a Python lock or condition";
        case read_write_lock: return "a read-write lock";
        case barrier: return "a barrier";
        case mutex: return "a mutex";
        case held_mutex: return "a mutex that thread " + wait.thread.text() + " holds";
        case abandoned_mutex: return "a mutex whose holder has ended";
        case thread_end: return "thread " + wait.thread.text() + " to end";
        case files: return files_text(wait);
        case connection: return fmt::format("a connection (fd {})", wait.files.at(0).fd);
        case file_lock:
            return "a lock on " + files_text(wait) +
                   (names_none ? "" : " that " + processes_text(wait.processes) + " holds");
        case timer: return "a timer";
        case signal: return "a signal";
        case child: return names_none ? "a child" : "child " + processes_text(wait.processes);
        case child_exec: return "its child to start a program";
        case injected_delay: return "the delay to end";
        case continuation: return "SIGCONT: a signal has stopped it";
    }
    return "";
}

std::string words(const CallFailure& it) {
    return sys::errno_name(it.error);
}
std::string words(const CallValue& it) {
    return std::to_string(it.value);
}
std::string words(const CallTransfer& it) {
    if (it.moved == 0 && it.asked > 0) return "end of file";
    return fmt::format("{} of {} bytes", it.moved, it.asked);
}
std::string words(const CallSignal& it) {
    return sys::signal_name(it.signal);
}
std::string words(const CallDelay& it) {
    return "delay " + duration_text(it.duration);
}
std::string words(const CallUnanswered& it) {
    return it.latency >= forever ? "the peer is silent"
                                 : "the peer is " + duration_text(it.latency) + " late";
}

std::string words(const CallEnded& it) {
    return fmt::format("{}{}: {}", it.syscall, on(it.place), phrase(it.result));
}
std::string words(const FaultChanged& it) {
    return it.fault + (it.began ? " began" + on(it.place) : " ended");
}
std::string words(const SignalArrived& it) {
    const std::string name = sys::signal_name(it.signal);
    if (it.sender.kind == Sender::Kind::itself) return "sent itself " + name;
    return "got " + name + " from " + phrase(it.sender) + (it.ignored ? ", and ignores it" : "");
}
std::string words(const ExceptionPrinted& it) {
    return "raised " + it.type + (it.message.empty() ? "" : ": " + it.message);
}
std::string words(const ThreadEnded& /*it*/) {
    return "ended";
}
std::string words(const ProcessEnded& it) {
    using enum Sender::Kind;
    const bool is_news = it.sender.kind != unknown && it.sender.kind != itself;
    return it.exit.describe() + (is_news ? " from " + phrase(it.sender) : "");
}

}  // namespace

std::string phrase(const CallResult& result) {
    return std::visit([](const auto& it) { return words(it); }, result);
}

std::string phrase(const Sender& sender) {
    switch (sender.kind) {
        using enum Sender::Kind;
        case unknown: break;
        case kernel: return "the kernel";
        case terminal: return "the terminal";
        case fault: return "a fault";
        case itself: return "itself";
        case process: return "process " + sender.process;
        case ended_process: return "a process that has ended";
        case outside: return "outside";
        case stop: return "`stop`";
    }
    return "";
}

std::string phrase(const Wait& wait) {
    return words(wait) + (wait.has_timeout ? ", with a timeout" : "");
}

std::string phrase(const TimelineEvent& event) {
    return std::visit([](const auto& it) { return words(it); }, event.what);
}

std::string phrase(const RepeatedFailure& failure) {
    return fmt::format("{}{} failed with {} {} times in a row", failure.syscall, on(failure.target),
                       sys::errno_name(failure.error), failure.times);
}

std::string place_in_code(const Stack& stack) {
    const Frame* frame = leading_frame(stack);
    if (frame == nullptr) return "";
    std::string text = describe(*frame);
    const auto* end = stack.frames.data() + stack.frames.size();
    const bool is_own_line = !is_library(*frame) && frame->line > 0;
    const auto* caller = std::find_if(frame + 1, end, [&](const Frame& it) {
        return is_own_line ? !is_library(it) && it.line > 0 : !it.runtime;
    });
    if (caller != end && !caller->function.empty()) text += ", from " + describe(*caller);
    return text;
}

std::string library_call(const Stack& stack) {
    const Frame* leading = leading_frame(stack);
    std::vector<const Frame*> beneath;
    for (const Frame* it = stack.frames.data(); leading != nullptr && it != leading; ++it) {
        if (!it->runtime && (!it->function.empty() || !it->module.empty())) beneath.push_back(it);
    }
    if (beneath.empty()) return "";
    return "in a library: " + describe(*beneath.back()) +
           (beneath.size() > 1 ? ", down to " + describe(*beneath.front()) : "");
}

}  // namespace faultrun::story
