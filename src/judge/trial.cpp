#include "judge/trial.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <filesystem>

#include "judge/signature.hpp"
#include "sys/lookup.hpp"

namespace faultrun::judge {

namespace {

template <class Kind>
bool has_fault(const Scenario& scenario) {
    return std::ranges::any_of(
        scenario.faults, [](const Fault& it) { return std::holds_alternative<Kind>(it.effect); });
}

// Whether the fault by itself keeps a server's clients waiting, however well the server does.
bool holds_clients(const Fault& fault) {
    if (std::holds_alternative<FdLimit>(fault.effect)) return !fault.timing.has_end();
    const auto* delay = std::get_if<Delay>(&fault.effect);
    return delay != nullptr && delay->duration == forever && !fault.selector.local.empty();
}

// A silenced client waits in any case. The server is to blame only if others wait too.
bool only_stalled_client_waits(const TrialRun& run) {
    const auto holds_up_others = [](const BlockedThread& thread) {
        return std::ranges::any_of(thread.wait.files, [](const AwaitedFile& file) {
            return file.silence && file.silence->holds_up_others;
        });
    };
    for (std::size_t i = 0; i < run.seen.faults.size(); ++i) {
        if (std::holds_alternative<PeerSilent>(run.scenario.faults[i].effect) &&
            run.seen.faults[i].began_on_client)
            return std::ranges::none_of(run.seen.program().blocked, holds_up_others);
    }
    return false;
}

// A server that cannot save its data at `stop` may go back to serving, so as not to lose it.
bool declines_to_stop(const TrialRun& run) {
    const Launch& server = run.seen.program();
    const auto keeps_from_saving = [&](const Injection& hit) {
        const Fault& fault = run.scenario.faults.at(hit.fault);
        return hit.time >= *server.stopped && !fault.timing.has_end() &&
               (std::holds_alternative<DiskFull>(fault.effect) ||
                std::holds_alternative<MountLost>(fault.effect) ||
                std::holds_alternative<FdLimit>(fault.effect));
    };
    return server.stopped && std::ranges::any_of(server.injections, keeps_from_saving) &&
           std::ranges::any_of(server.blocked, awaits_connections);
}

// Such a kill stands for one that takes every process, such as that of a container.
bool kills_program(const Fault& fault) {
    const auto* cancel = std::get_if<Cancel>(&fault.effect);
    return cancel != nullptr && cancel->signal == SIGKILL &&
           cancel->target == Cancel::Target::group;
}

// Whether the outcome is the fault's own doing, and not the program's.
bool is_inevitable(const TrialRun& run, Outcome outcome) {
    // A fault that lasts goes on to hit the test runner's own files.
    const std::vector<RaisedException>& raised = run.seen.program().exceptions;
    if (outcome == Outcome::crash && run.names_its_cause()) {
        // pytest catches what a test raises, so what ends its main thread is its own.
        return (!run.test().empty() && raised.back().thread == ThreadId{}) ||
               sys::contains(raised.back().exception.signed_location(), "/_pytest/");
    }
    if (outcome == Outcome::orphans) return std::ranges::any_of(run.scenario.faults, kills_program);
    if (outcome == Outcome::hang && declines_to_stop(run)) return true;
    return outcome == Outcome::hang && run.seen.workload && !run.seen.workload->exit &&
           (std::ranges::any_of(run.scenario.faults, holds_clients) ||
            only_stalled_client_waits(run));
}

}  // namespace

bool TrialRun::is_stuck() const {
    return std::ranges::count(seen.launches, Ending::timeout, &Launch::ending) > 0;
}

bool TrialRun::all_fired() const {
    return seen.error.empty() && std::ranges::all_of(seen.faults, &FaultRecord::took_effect);
}

std::string TrialRun::test() const {
    for (const Injection& injection : seen.program().injections) {
        if (!injection.stack.test.empty()) return injection.stack.test;
    }
    if (!seen.power_cut || !seen.power_cut->worst) return "";
    const FailedState& state = *seen.power_cut->worst;
    if (!state.lost.empty()) return state.lost.front().first.stack.test;
    return state.next ? state.next->stack.test : "";
}

bool TrialRun::may_be_backing_off() const {
    const Launch& launch = judgement.subject == Phase::run ? seen.program() : seen.launches.back();
    return is_stuck() && std::ranges::any_of(launch.blocked, [&](const BlockedThread& thread) {
               // An event loop backs off in a timed wait. A runtime's helper threads are always in
               // one.
               const bool was_hit =
                   std::ranges::count(launch.injections, thread.thread, &Injection::thread) > 0;
               return thread.wait.what == Wait::For::timer ||
                      ((was_hit || thread.thread == ThreadId{}) && thread.wait.has_timeout);
           });
}

bool TrialRun::names_its_cause() const {
    if (!is(Outcome::crash) || seen.program().exceptions.empty()) return false;
    bool has_error = false;
    for (const Injection& injection : seen.program().injections) {
        const int error = error_of(injection.result);
        // After a reset, `shutdown` gives ENOTCONN, which says nothing of a reset.
        const bool misleads = error == ENOTCONN && injection.syscall == "shutdown";
        if (sys::contains(raised_errors, error) && !misleads) return true;
        has_error = has_error || error != 0;
    }
    if (has_fault<Delay>(scenario)) return sys::contains(raised_errors, ETIMEDOUT);
    // A killed process or a closed connection has no errno to name, so any exception counts.
    return !has_error && !has_fault<Short>(scenario);
}

bool TrialRun::ends_like(const TrialRun& other) const {
    const auto crash_signature = [](const TrialRun& run) {
        Observation bare = run.seen;
        bare.faults.clear();
        for (Launch& launch : bare.launches) launch.injections.clear();
        return signature(run.scenario, bare, Outcome::crash);
    };
    return judgement.outcome() == other.judgement.outcome() &&
           std::ranges::equal(seen.launches, other.seen.launches, {}, &Launch::exit,
                              &Launch::exit) &&
           (!is(Outcome::crash) || crash_signature(*this) == crash_signature(other));
}

FailureClassifier::FailureClassifier(const TrialRun& baseline, std::vector<Outcome> allowed)
    : baseline_(baseline), allowed_(std::move(allowed)) {
    learn(baseline.outputs);
}

void FailureClassifier::learn(const Outputs& outputs) {
    usual_outputs_.push_back(outputs);
    output_baseline_.emplace(
        usual_outputs_, std::filesystem::path(baseline_.scenario.stderr_file).lexically_normal());
}

std::optional<Failure> FailureClassifier::failure_of(const TrialRun& run) const {
    const auto check = check_for_loss(run);
    const Outcome outcome = check ? Outcome::silent_loss : *run.judgement.outcome();
    const bool allowed =
        sys::contains(allowed_, outcome) && (outcome != Outcome::crash || run.names_its_cause());
    if (allowed || outcome >= Outcome::clean_failure || is_inevitable(run, outcome))
        return std::nullopt;
    return Failure{outcome, check.value_or("")};
}

// Outputs are compared only if the program claims success and the user gave no checks. What a
// server writes depends on the requests that reached it.
std::optional<std::string> FailureClassifier::check_for_loss(const TrialRun& run) const {
    const Launch& launch = run.seen.program();
    const Expectation& expect = baseline_.scenario.expect;
    if (!sys::contains(run.judgement.findings, Outcome::survived) || !expect.invariant.empty() ||
        !expect.check.empty() || launch.injections.empty() || run.scenario.is_server())
        return std::nullopt;
    const auto hits_stderr = [](const Fault& fault) {
        return fault.selector.streams == std::vector{Stream::err};
    };
    const bool warned = launch.error_lines.size() > baseline_.seen.program().error_lines.size() ||
                        std::ranges::any_of(run.scenario.faults, hits_stderr);
    return output_baseline_->check_for_loss(
        run.outputs, {std::ranges::any_of(run.scenario.faults, ends_stdout), warned});
}

Rerun judge_rerun(const Failure& failure, const TrialRun& first, const TrialRun& second) {
    if (second.all_fired() && second.is(failure.outcome)) return Rerun::repeated;
    const bool ended =
        failure.outcome == Outcome::orphans || (first.is_stuck() && !second.is_stuck());
    return ended ? Rerun::was_slow : Rerun::differed;
}

bool may_be_long_wait(const Failure& failure, const TrialRun& run) {
    return failure.outcome == Outcome::hang ||
           (failure.outcome == Outcome::unrecoverable && run.is_stuck());
}

std::optional<Duration> horizon_before_tcp_timeout(const TrialRun& run) {
    using namespace std::chrono_literals;
    for (const Launch& launch : run.seen.launches) {
        const auto& timeout = launch.clock.tcp_timeout;
        if (!timeout) continue;
        const Duration horizon = std::chrono::floor<std::chrono::minutes>(timeout->time - 5s);
        if (horizon > 0s && horizon < run.scenario.horizon) return horizon;
    }
    return std::nullopt;
}

bool ends_stdout(const Fault& fault) {
    return std::holds_alternative<ReaderGone>(fault.effect) &&
           fault.selector.streams == std::vector{Stream::out};
}

void TrialResult::leave_unconfirmed() {
    suspected = outcome;
    bug.clear();
    outcome = Outcome::timeout;
    if (!may_be_slow) state = TrialState::unconfirmed;
}

std::string_view TrialResult::name() const {
    return state == TrialState::judged ? outcome_name(outcome)
                                       : trial_state_names.at(static_cast<std::size_t>(state));
}

}  // namespace faultrun::judge
