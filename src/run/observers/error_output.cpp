#include "run/observers/error_output.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "judge/signature.hpp"
#include "sys/text.hpp"
#include "trace/core/proc.hpp"
#include "trace/decode/buffers.hpp"

namespace faultrun::run {

namespace {

constexpr std::size_t line_limit = 300;
constexpr std::size_t lines_limit = 2000;

std::vector<trace::Watch> writes_on(int fd) {
    return {{sys::find_syscall("write")->number, fd}, {sys::find_syscall("writev")->number, fd}};
}

}  // namespace

void ErrorOutput::add_to(trace::Plan& plan) const {
    std::ranges::copy(writes_on(STDERR_FILENO), std::back_inserter(plan.watches));
    for (const auto* name : {"dup2", "dup3"}) {
        if (const auto* syscall = sys::find_syscall(name))
            plan.watches.push_back({syscall->number, STDERR_FILENO});
    }
}

bool ErrorOutput::writes_to_stderr(const trace::Call& call) const {
    if (call.syscall->family != sys::Family::write) return false;
    const int fd = call.int_arg(0);
    if (fd == STDERR_FILENO) return true;
    return copies_.contains(fd) && call.target() != nullptr &&
           call.target()->id ==
               trace::describe_path(trace::proc::fd_path(call.caller.tid, STDERR_FILENO)).id;
}

bool ErrorOutput::call_decided(const trace::Call& call, const trace::Action& action) {
    if (call.syscall->family == sys::Family::none && (call.is("dup2") || call.is("dup3")) &&
        call.int_arg(0) == STDERR_FILENO && call.int_arg(1) != STDERR_FILENO) {
        copies_.insert(call.int_arg(1));
        context_.tracer.add_filter(call.caller.pid, writes_on(call.int_arg(1)));
    }
    if (call.restarted || !writes_to_stderr(call)) return false;
    // What is not written now, the program will write again.
    std::uint64_t size = *call.bytes;
    if (const auto* shorten = std::get_if<trace::Shorten>(&action)) size = shorten->bytes;
    if (const auto* given = std::get_if<trace::Return>(&action)) {
        if (given->result == -EINTR || given->result == -EAGAIN) return false;
    }
    Writer& writer = writers_[{call.caller.pid, call.caller.tid}];
    if (writer.caller.tid == 0) writer.caller = call.caller;
    writer.last_write = context_.now();
    trace::read_written(call, size, [&](std::string_view piece) { feed(writer, piece); });
    return false;
}

// Finding a class means going through all that are loaded, so one speaks for its package. A class
// that the process does not know is from a trace that it passes on.
bool ErrorOutput::is_users_class(const trace::Caller& thread, std::string_view name) {
    constexpr std::size_t package_limit = 512;
    const std::pair key(thread.pid, std::string(name.substr(0, name.rfind('.'))));
    if (const auto known = java_packages_.find(key); known != java_packages_.end())
        return known->second;
    if (java_packages_.size() == package_limit) return true;
    return java_packages_[key] =
               context_.unwinder.is_users_class(thread.pid, thread.tid, name).value_or(true);
}

void ErrorOutput::feed(Writer& writer, std::string_view bytes) {
    std::vector<Exception> found = writer.exceptions.feed(
        bytes, [&](std::string_view name) { return is_users_class(writer.caller, name); });
    if (auto place = writer.exceptions.take_late_location())
        recorder_.relocate_exception(id_of(writer.caller), std::move(*place));
    for (Exception& exception : found) {
        on_exception_(writer.caller,
                      {writer.last_write, id_of(writer.caller), std::move(exception)}, true);
    }
    for (std::string_view previous; !bytes.empty();) {
        // A loop that prints one line for ever has nothing to add.
        if (!previous.empty() && bytes.starts_with(previous)) {
            bytes.remove_prefix(previous.size());
            continue;
        }
        const std::size_t end = std::min(bytes.find('\n'), bytes.size());
        if (writer.line.empty()) previous = bytes.substr(0, end + 1);
        writer.line += bytes.substr(0, std::min(end, line_limit - writer.line.size()));
        if (end == bytes.size()) return;
        end_line(writer);
        bytes.remove_prefix(end + 1);
    }
}

void ErrorOutput::end_line(Writer& writer) {
    const std::string line = std::exchange(writer.line, {});
    if (line.ends_with("LeakSanitizer has encountered a fatal error.")) {
        context_.seen.error =
            "LeakSanitizer cannot run under a tracer, and spoils the exit status: "
            "set ASAN_OPTIONS=detect_leaks=0 in the scenario's env";
    }
    std::vector<ErrorLine>& lines = context_.launch().error_lines;
    if (sys::trim(line).empty() || lines.size() == lines_limit) return;
    if (shapes_.insert(judge::line_shape(line)).second) {
        lines.push_back({writer.last_write, id_of(writer.caller), line});
    }
}

void ErrorOutput::close(Writers::iterator first, Writers::iterator last) {
    for (auto entry = first; entry != last; ++entry) {
        Writer& writer = entry->second;
        end_line(writer);
        for (Exception& exception : writer.exceptions.finish()) {
            on_exception_(writer.caller,
                          {writer.last_write, id_of(writer.caller), std::move(exception)}, false);
        }
    }
    writers_.erase(first, last);
}

void ErrorOutput::thread_ended(const trace::Caller& thread) {
    const auto [first, last] = writers_.equal_range({thread.pid, thread.tid});
    close(first, last);
}

void ErrorOutput::process_ended(const trace::Caller& process, sys::Exit /*exit*/) {
    close(writers_.lower_bound({process.pid, 0}), writers_.lower_bound({process.pid + 1, 0}));
}

}  // namespace faultrun::run
