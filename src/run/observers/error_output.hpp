// Reads what each thread writes to its stderr, wherever that leads.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "judge/exceptions/exception_reader.hpp"
#include "run/observers/observer.hpp"
#include "run/observers/recorder.hpp"

namespace faultrun::run {

class ErrorOutput final : public Observer {
public:
    /// `writing` says that the thread is still stopped at the write that completed the exception.
    using OnException =
        std::function<void(const trace::Caller& thread, RaisedException raised, bool writing)>;
    ErrorOutput(LaunchContext& context, Recorder& recorder, OnException on_exception)
        : Observer(context), recorder_(recorder), on_exception_(std::move(on_exception)) {}

    bool writes_to_stderr(const trace::Call& call) const;

    void add_to(trace::Plan& plan) const override;
    /// A write that fails for good still says what happened.
    bool call_decided(const trace::Call& call, const trace::Action& action) override;
    void thread_ended(const trace::Caller& thread) override;
    void process_ended(const trace::Caller& process, sys::Exit exit) override;
    void finish() override { close(writers_.begin(), writers_.end()); }

private:
    struct Writer {
        trace::Caller caller;
        judge::ExceptionReader exceptions;
        std::string line;
        Duration last_write{};
    };
    using Writers = std::map<std::pair<pid_t, pid_t>, Writer>;

    void feed(Writer& writer, std::string_view bytes);
    bool is_users_class(const trace::Caller& thread, std::string_view name);
    void end_line(Writer& writer);
    void close(Writers::iterator first, Writers::iterator last);

    Recorder& recorder_;
    OnException on_exception_;
    /// Numbers that stderr has been copied to, as a shell's `>&2` copies it to 1.
    std::set<int> copies_;
    Writers writers_;
    std::set<std::string> shapes_;
    /// Whether a Java package is the user's, by process.
    std::map<std::pair<pid_t, std::string>, bool> java_packages_;
};

}  // namespace faultrun::run
