// What watches a traced program. An observer names the calls that it needs, and writes what it
// learns into the record. It changes nothing in the program.
#pragma once

#include <csignal>
#include <functional>
#include <set>
#include <string>

#include "faults/engine/injector.hpp"
#include "model/observation.hpp"
#include "run/run_setting.hpp"
#include "stacks/unwinder.hpp"
#include "trace/core/tracer.hpp"

namespace faultrun::run {

/// What the observers of one launch share.
struct LaunchContext {
    const Scenario& scenario;
    const RunSetting& setting;
    const std::string& directory;
    trace::Tracer& tracer;
    const faults::Injector* injector = nullptr;
    Observation seen;  ///< Its only launch is this one.
    stacks::Unwinder unwinder;
    Time start = Clock::now();
    Time deadline;
    /// The process whose end is the program's. A server's may hand that part to a descendant.
    std::string main_process = root_process;
    std::set<std::string> listeners;  ///< The addresses on which a server listens.
    /// It is false before `ready`, and while the checks use a server.
    bool counts_calls = true;
    std::uint64_t last_injected_call = 0;
    std::function<void()> on_power_cut;
    /// While there are any, as in the last stretch before the timeout, every call is followed.
    int activity_meters = 0;
    std::size_t service_changes = 0;  ///< How often a fault has signalled or revived a service.

    Launch& launch() { return seen.program(); }
    /// On the program's clock.
    Duration now() const { return Clock::now() - start + seen.program().clock.skipped; }
    bool follows_every_call() const { return activity_meters > 0; }
    /// Whether a workload or a check may be using the program.
    bool has_clients() const {
        return seen.program().stage != Stage::end ||
               (!scenario.ready.check.empty() && !seen.program().ready);
    }
    /// The address of the listener that this socket is, or came from. Null for any other target.
    const std::string* listener_of(const trace::Target& target) const;
    /// Adds a note to the report, unless it is there already or there are too many.
    void note(const std::string& text);
};

class Observer {
public:
    explicit Observer(LaunchContext& context) : context_(context) {}
    virtual ~Observer() = default;

    /// Adds the calls that must stop for it. It may be told of others too.
    virtual void add_to(trace::Plan& /*plan*/) const {}

    /// These two come before and after the faults have seen the call. Each returns whether it needs
    /// the call's result.
    virtual bool call_started(const trace::Call& /*call*/) { return false; }
    virtual bool call_decided(const trace::Call& /*call*/, const trace::Action& /*action*/) {
        return false;
    }
    virtual void call_returned(const trace::Call& /*call*/, long /*result*/) {}

    virtual void process_started(const trace::Caller& /*process*/) {}
    virtual void program_started(const trace::Caller& /*process*/) {}
    virtual void thread_ended(const trace::Caller& /*thread*/) {}
    virtual void process_ended(const trace::Caller& /*process*/, sys::Exit /*exit*/) {}
    virtual void signalled(const trace::Caller& /*thread*/, const siginfo_t& /*info*/) {}

    /// Comes between the tracer's steps, when no thread is being handled.
    virtual void between_steps() {}
    /// No traced process is left.
    virtual void finish() {}

protected:
    LaunchContext& context_;
};

inline ThreadId id_of(const trace::Caller& thread) {
    return {thread.process, thread.thread};
}

/// A target as reports name it: a path relative to the run directory, a stream, a peer, or its
/// kind. A server's sockets go by the address on which it listens, since its clients' vary.
std::string target_text(const trace::Target& target, const LaunchContext& context);
std::optional<Kind> kind_of(const trace::Target& target);

/// False for the errors that only say "not yet" or "not here", which healthy programs meet all day.
bool is_real_failure(const trace::Call& call, long result);

}  // namespace faultrun::run
