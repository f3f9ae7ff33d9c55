#include "run/observers/exception_follower.hpp"

#include <fcntl.h>

#include <algorithm>

#include "sys/lookup.hpp"

namespace faultrun::run {

namespace {

using namespace std::chrono_literals;
using trace::Target;

// A process that exits flushes each of its buffers, and may add a last line to its log.
constexpr int writes_of_an_exit = 2;
// After so long a silence, a write is no part of the report of the exception.
constexpr Duration long_silence = 500ms;
// Other threads go on for a moment while one takes the process down.
constexpr int steps_during_an_exit = 10;
constexpr int calls_ahead = 256;
constexpr int followed_call_limit = 50000;
constexpr Duration between_stops = 200ms;

bool is_interpreters(const Frame& frame) {
    return frame.is_python() || frame.function.starts_with("Py") ||
           frame.function.starts_with("_Py");
}

// `stack` has every frame of the thread that prints the exception. The interpreter prints an
// uncaught one only when the program's own frames are gone.
void settle_fate(Exception& exception, const Stack& stack) {
    // Any program can pass on the traceback of a child.
    if (std::ranges::none_of(stack.frames, is_interpreters)) return;
    const auto bottom = std::find_if(stack.frames.rbegin(), stack.frames.rend(),
                                     [](const Frame& frame) { return frame.is_python(); });
    if (bottom != stack.frames.rend() &&
        (bottom->function == "<module>" || bottom->function == "_run_module_as_main")) {
        return;
    }
    if (stack.note.empty()) {
        exception.fate = Exception::Fate::fatal;
    } else {
        exception.fatal_status = 1;  // Frames are missing, so the exit status has to tell.
    }
}

void locate(Exception& exception, const Stack& stack) {
    if (!exception.location.empty() && !is_library_file(exception.location)) return;
    if (const Frame* own = own_frame(stack); own != nullptr && own->line > 0)
        exception.relocate(own->file + ':' + std::to_string(own->line));
}

}  // namespace

void ExceptionFollower::printed(const trace::Caller& thread, RaisedException raised, bool writing) {
    using Fate = Exception::Fate;
    Exception& exception = raised.exception;
    if (exception.fate == Fate::outermost && writing && thread.is_main())
        settle_fate(exception,
                    context_.unwinder.stack(thread.pid, thread.tid, stacks::Detail::all));
    // These print before they unwind, so the stack has the frames that the message lacks.
    if (writing && (exception.language == "Rust" || exception.language == "C++"))
        locate(exception, context_.unwinder.stack(thread.pid, thread.tid));
    recorder_.exception(raised);
    if (exception.fate == Fate::fatal || exception.fate == Fate::ignored) return;
    const Time now = context_.tracer.now();
    followed_[thread.pid] = {.printer = thread, .printed = now, .last_write = now};
    has_new_exception_ = true;
    context_.tracer.follow_next_calls(calls_ahead);
}

// Other threads are followed only from their next stop, so they are stopped.
void ExceptionFollower::between_steps() {
    if (!has_new_exception_ || Clock::now() < next_stop_) return;
    has_new_exception_ = false;
    if (followed_.empty()) return;
    // Each thread that goes back to sleep uses up one call.
    context_.tracer.follow_next_calls(calls_ahead + context_.tracer.threads().size());
    context_.tracer.pause();
    next_stop_ = Clock::now() + between_stops;
}

bool ExceptionFollower::is_work(Followed& process, const trace::Call& call, long result) const {
    using enum sys::Family;
    const sys::Family family = call.syscall->family;
    if (result < 0 || call.by_loader) return false;
    if (family == mkdir || family == rename || family == connect || family == accept) return true;
    const Target* target = family == open || family == write ? call.target() : nullptr;
    if (target == nullptr) return false;
    if (family == open) {
        // Runtimes read their libraries as they exit, and the program's own file for its symbols.
        const bool is_input = target->path.starts_with(context_.directory + '/') &&
                              sys::base_name(target->path) != call.caller.program;
        return target->type == Target::Type::regular && !target->path.starts_with("/proc/") &&
               (is_input || (trace::open_flags(call) & O_ACCMODE) != O_RDONLY);
    }
    const bool to_stderr = error_output_.writes_to_stderr(call);
    // Runtimes wake their own threads through pipes and eventfds.
    if (!to_stderr && !target->stream && !target->is_file() && target->type != Target::Type::socket)
        return false;
    if (call.started - std::exchange(process.last_write, context_.tracer.now()) >= long_silence)
        return true;
    return !to_stderr && ++process.writes[target->id] > writes_of_an_exit;
}

void ExceptionFollower::call_returned(const trace::Call& call, long result) {
    if (followed_.empty()) return;
    // The calls of other processes use up what the tracer was asked to follow, too.
    bool follows = false;
    for (auto& [pid, process] : followed_) {
        if (process.calls == followed_call_limit) continue;
        ++process.calls;
        follows = true;
    }
    if (follows) context_.tracer.follow_next_calls(calls_ahead);

    const auto found = followed_.find(call.caller.pid);
    if (found == followed_.end()) return;
    Followed& process = found->second;
    if (!is_work(process, call, result)) return;
    if (call.caller.tid == process.printer.tid || call.started - process.printed >= long_silence ||
        ++process.steps_of_others > steps_during_an_exit) {
        recorder_.worked_on(process.printer.process);
        followed_.erase(found);
    }
}

void ExceptionFollower::process_started(const trace::Caller& process) {
    if (followed_.empty()) return;
    const auto parent = context_.tracer.parent_of(process.pid);
    const auto found = parent ? followed_.find(parent->pid) : followed_.end();
    if (found != followed_.end()) found->second.new_children.insert(process.pid);
}

void ExceptionFollower::program_started(const trace::Caller& process) {
    std::erase_if(followed_, [&](const auto& entry) {
        const auto& [pid, followed] = entry;
        if (pid != process.pid && !followed.new_children.contains(process.pid)) return false;
        recorder_.worked_on(followed.printer.process);
        return true;
    });
}

void ExceptionFollower::process_ended(const trace::Caller& process, sys::Exit /*exit*/) {
    followed_.erase(process.pid);
    for (auto& entry : followed_) entry.second.new_children.erase(process.pid);
}

}  // namespace faultrun::run
