// Reads what each thread writes to its stderr, wherever that leads.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "judge/exceptions/exception_reader.hpp"
#include "model/observation.hpp"
#include "trace/core/tracer.hpp"

namespace faultrun::run {

class ErrorOutput {
public:
    /// `writing` says that the thread is still stopped at the write that completed the exception.
    using OnException = std::function<void(const trace::Caller& thread,
                                           model::RaisedException raised, bool writing)>;
    ErrorOutput(trace::Tracer& tracer, OnException on_exception)
        : tracer_(tracer), on_exception_(std::move(on_exception)) {}

    static void add_watches(std::vector<trace::Watch>& watches);
    /// `action` is what becomes of the call. A write that fails for good still says what happened.
    void call_started(const trace::Call& call, const trace::Action& action, Duration now);
    /// The thread, or with it its whole process, will write no more.
    void close_thread(const trace::Caller& thread);
    void close_process(pid_t pid);
    void close_all();

    bool writes_to_stderr(const trace::Call& call) const;
    const std::vector<model::ErrorLine>& lines() const { return lines_; }
    bool saw_leak_checker_fail() const { return leak_checker_failed_; }

private:
    struct Writer {
        trace::Caller caller;
        std::string thread;
        judge::ExceptionReader exceptions;
        std::string line;
        Duration last_write{};
    };
    using Writers = std::map<std::pair<pid_t, pid_t>, Writer>;

    void feed(Writer& writer, std::string_view bytes);
    void end_line(Writer& writer);
    void close(Writers::iterator first, Writers::iterator last);

    trace::Tracer& tracer_;
    OnException on_exception_;
    /// Numbers that stderr has been copied to, as a shell's `>&2` copies it to 1.
    std::set<int> copies_;
    Writers writers_;
    std::vector<model::ErrorLine> lines_;
    std::set<std::string> shapes_;
    bool leak_checker_failed_ = false;
};

}  // namespace faultrun::run
