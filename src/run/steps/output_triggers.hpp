// Gives the program's lines of output to the triggers and the `ready` that wait for one.
#pragma once

#include <unistd.h>

#include "run/observers/observer.hpp"
#include "run/steps/server_control.hpp"
#include "run/steps/streams.hpp"

namespace faultrun::run {

class OutputTriggers final : public Observer {
public:
    OutputTriggers(LaunchContext& context, Streams& streams, faults::Injector& injector,
                   ServerControl& server)
        : Observer(context), streams_(streams), injector_(injector), server_(server) {
        streams_.keep_lines(needs_output());
    }

    void add_to(trace::Plan& plan) const override {
        if (!needs_output()) return;
        plan.interests.push_back({.among = trace::Interest::Among::streams,
                                  .syscalls = trace::syscalls_of({sys::Family::write}),
                                  .streams = {STDOUT_FILENO, STDERR_FILENO}});
    }
    bool call_decided(const trace::Call& call, const trace::Action& /*action*/) override {
        return is_awaited(call);
    }
    void call_returned(const trace::Call& call, long result) override {
        if (!is_awaited(call)) return;
        streams_.read_lines(call, result, [&](auto line) {
            server_.output_line(line);
            injector_.output_line(line);
        });
        streams_.keep_lines(needs_output());
    }

private:
    bool needs_output() const { return injector_.needs_output() || server_.needs_output(); }
    bool is_awaited(const trace::Call& call) const {
        return needs_output() && call.syscall->family == sys::Family::write &&
               call.target() != nullptr && call.target()->stream.value_or(0) != 0;
    }

    Streams& streams_;
    faults::Injector& injector_;
    ServerControl& server_;
};

}  // namespace faultrun::run
