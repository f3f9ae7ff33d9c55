#include "run/steps/server_control.hpp"

#include <re2/re2.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>

#include "run/observers/activity.hpp"
#include "sys/lookup.hpp"
#include "trace/core/proc.hpp"

namespace faultrun::run {

namespace {

using namespace std::chrono_literals;
using faults::Pause;
using trace::Caller;

constexpr Duration between_settling_looks = 2ms;
// How long a server may take to come to rest: after a step, and after a start with no `ready`.
constexpr Duration time_to_settle = 250ms;
constexpr Duration time_to_start = 5s;
constexpr Duration time_to_drain = 5s;

bool asks_to_end(int signal) {
    return signal == SIGTERM || signal == SIGINT || signal == SIGQUIT;
}

}  // namespace

ServerControl::ServerControl(LaunchContext& context, faults::Injector& injector,
                             const Recorder& recorder)
    : Observer(context), injector_(injector), recorder_(recorder) {
    if (!scenario_.ready.output.empty())
        ready_line_ = std::make_shared<re2::RE2>(scenario_.ready.output, re2::RE2::Quiet);
    workload_lines_ = {LineBuffer(context.setting.capture_folder / "workload-backlog"),
                       LineBuffer(context.setting.capture_folder / "workload-backlog")};
    if (scenario_.is_server()) launch_.stage = Stage::ready;
    context.counts_calls = !context.setting.faults.awaits_ready;
}

void ServerControl::start() {
    if (wiring_.to_tracer == nullptr) return;
    context_.tracer.on_readable(wiring_.to_tracer->fd(), [this] {
        if (const auto message = wiring_.to_tracer->receive()) obey(*message);
        return true;
    });
    if (scenario_.is_server() && !scenario_.ready.is_given())
        when_settled(std::min(time_to_start, scenario_.timeout / 4), [this] { become_ready(); });
}

bool ServerControl::awaits_program() const {
    if (launch_.stage == Stage::ready) return scenario_.ready.check.empty();
    return launch_.stage == Stage::end || (launch_.stage == Stage::workload && workload_is_stuck_);
}

void ServerControl::add_to(trace::Plan& plan) const {
    if (scenario_.is_server() || !scenario_.ready.port.empty()) plan.add_calls({SYS_listen});
    if (!scenario_.ready.check.empty()) plan.add_calls({SYS_accept, SYS_accept4});
}

bool ServerControl::call_started(const trace::Call& call) {
    const bool accepts = call.syscall->family == sys::Family::accept;
    return call.is("listen") || (accepts && !scenario_.ready.check.empty() && !launch_.ready);
}

void ServerControl::call_returning(const trace::Call& call, long result) {
    if (result < 0) return;
    if (call.is("listen") && call.target() != nullptr) {
        const std::string& address = *call.target()->local;
        // The first stack of a large program takes long to read. Later, clients would wait for it.
        if (context_.listeners.empty() && !scenario_.faults.empty() && !context_.setting.faults.dry)
            context_.unwinder.stack(call.caller.pid, call.caller.tid);
        context_.listeners.insert(address);
        const std::string& port = scenario_.ready.port;
        if (!port.empty() && address.ends_with(':' + port)) become_ready();
    }
    // The connection may be that of the check, whose asking must not count.
    if (call.syscall->family == sys::Family::accept && !launch_.ready &&
        !scenario_.ready.check.empty())
        injector_.pause(Pause::calls);
}

void ServerControl::output_line(std::string_view line) {
    if (needs_output() && re2::RE2::PartialMatch({line.data(), line.size()}, *ready_line_))
        become_ready();
}

void ServerControl::become_ready() {
    if (launch_.ready) return;
    launch_.ready = context_.now();
    context_.counts_calls = true;
    injector_.pause(Pause::none);
    injector_.program_is_ready();
    if (scenario_.is_server())
        launch_.stage =
            context_.setting.faults.phase == Phase::run ? Stage::workload : Stage::checks;
    when_settled(time_to_settle, [this] {
        is_announced_ = true;
        wiring_.from_tracer->send(
            {Message::Kind::ready, context_.deadline.time_since_epoch().count()});
    });
}

// What the program still has to do for one step then counts the same way in every run.
void ServerControl::when_settled(Duration patience, const std::function<void()>& then) {
    look_until(Clock::now() + patience, 0, then);
}

void ServerControl::look_until(Time limit, std::uint64_t switches,
                               const std::function<void()>& then) {
    context_.tracer.at(context_.tracer.now() + between_settling_looks, [=, this] {
        if (exit_) return;
        bool is_there = false;
        bool is_asleep = true;
        std::uint64_t total = 0;
        for (const Caller& thread : context_.tracer.threads()) {
            const trace::proc::Status status = trace::proc::status(thread.tid);
            is_there = is_there || thread.process == context_.main_process;
            is_asleep = is_asleep && status.state == 'S';
            total += status.switches;
        }
        if (is_there && ((is_asleep && total == switches) || Clock::now() >= limit)) return then();
        look_until(limit, total, then);
    });
}

void ServerControl::obey(const Message& message) {
    using Kind = Message::Kind;
    if (exit_) return;
    if (message.kind == Kind::answered) when_settled(time_to_settle, [this] { become_ready(); });
    if (message.kind == Kind::checks) when_settled(time_to_settle, [this] { begin_checks(); });
    if (message.kind == Kind::stop) {
        // A server that a fault has asked to end may be draining, and a second signal may kill it.
        const Duration patience =
            std::ranges::any_of(launch_.fault_signals, asks_to_end)
                ? std::min(time_to_drain, (context_.deadline - Clock::now()) / 2)
                : Duration{};
        context_.tracer.at(context_.tracer.now() + patience,
                           [this] { when_settled(time_to_settle, [this] { stop(); }); });
    }
    if (message.kind == Kind::stuck) workload_is_stuck_ = message.value != 0;
    if (message.kind == Kind::output && injector_.needs_output()) {
        LineBuffer& lines = workload_lines_.at(message.value - 1);
        lines.add(message.text);
        lines.take_lines([this](std::string_view line) { injector_.output_line(line); });
    }
}

// The checks get a timeout of their own, since a server that is wedged would hold them for ever.
void ServerControl::begin_checks() {
    launch_.stage = Stage::checks;
    context_.counts_calls = false;
    injector_.pause(Pause::all);
    time_left_ = context_.deadline - Clock::now();
    context_.deadline = Clock::now() + scenario_.timeout;
    wiring_.from_tracer->send({Message::Kind::paused});
}

void ServerControl::stop() {
    launch_.stage = Stage::end;
    launch_.stopped = context_.now();
    context_.counts_calls = true;
    injector_.pause(Pause::none);
    const Duration left = time_left_.value_or(context_.deadline - Clock::now());
    context_.deadline = Clock::now() + std::max(left, last_stretch(scenario_));
    for (const Caller& process : context_.tracer.processes()) {
        if (process.process == context_.main_process) return signal_with_children(process);
    }
}

// A shell that has no trap would only die, and leave the server that it started. It catches SIGINT
// even then.
void ServerControl::signal_with_children(const Caller& process) {
    trace::Tracer& tracer = context_.tracer;
    const int signal = scenario_.stop;
    std::vector<Caller> children;
    if (is_shell(process.program) &&
        (signal == SIGINT || !trace::proc::status(process.tid).catches(signal))) {
        children = tracer.processes();
        std::erase_if(children, [&](const Caller& other) {
            return trace::proc::status(other.tid).parent != process.pid;
        });
    }
    if (!children.empty() && process.process == context_.main_process)
        context_.main_process = children.back().process;
    tracer.signal_process(process.pid, signal, process.tid);
    for (const Caller& child : children) signal_with_children(child);
}

// A server that exits with success for no cause, and leaves a descendant, has daemonised.
void ServerControl::process_ended(const Caller& process, sys::Exit exit) {
    if (process.process != context_.main_process) return;
    const bool has_no_cause = !launch_.stopped && (!is_announced_ || !recorder_.is_after_fault());
    if (scenario_.is_server() && exit == sys::Exit{} && has_no_cause) {
        for (const Caller& other : context_.tracer.processes()) {
            if (!other.process.starts_with(process.process + '.')) continue;
            context_.main_process = other.process;
            return;
        }
    }
    exit_ = exit;
}

}  // namespace faultrun::run
