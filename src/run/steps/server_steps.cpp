// The steps that only services and servers need.

#include <algorithm>

#include "run/batch/observation_codec.hpp"
#include "run/helpers/readiness.hpp"
#include "run/helpers/workload.hpp"
#include "run/steps/steps.hpp"

namespace faultrun::run {

namespace {

constexpr Duration between_watches = std::chrono::milliseconds(50);

// A search shortens the timeout to what the program needs, which says nothing of its services.
Duration time_to_get_ready(const RunState& run) {
    const Duration usual = Scenario{}.timeout;
    return run.setting.is_trial ? std::max(run.scenario.timeout, usual) : run.scenario.timeout;
}

// Returns the tracer's answer. There is none if the launch ends first, and it is then taken in.
std::optional<Message> await_answer(RunState& run, const std::function<Time()>& meanwhile) {
    for (bool has_ended = false; !has_ended;) {
        has_ended = run.program->has_ended();
        const Time limit =
            has_ended ? Time{} : std::min(meanwhile(), Clock::now() + between_watches);
        if (auto answer = run.program->next_message(limit)) return answer;
        run.watch();
    }
    await_end(run);
    return std::nullopt;
}

}  // namespace

void start_services(RunState& run) {
    if (run.scenario.skips_time() && !run.scenario.services.empty())
        run.setting.wiring.from_services = &run.from_services.emplace();
    for (const Service& service : run.scenario.services) {
        RunningService& started = run.services.emplace_back(run.scenario, service, run.shell,
                                                            run.setting.wiring.from_services);
        run.setting.wiring.services[service.name] = &started.inbox();
        run.setting.has_helpers = true;
        started.await_ready(time_to_get_ready(run));
    }
}

void restore_services(RunState& run) {
    for (RunningService& service : run.services) {
        const auto is_due_back = [&](const Fault& fault) {
            const auto* down = std::get_if<ServiceDown>(&fault.effect);
            return down != nullptr && down->service == service.name() && fault.timing.has_end();
        };
        if (std::ranges::none_of(run.scenario.faults, is_due_back)) continue;
        service.inbox().send({Message::Kind::revive});
        service.await_ready(time_to_get_ready(run));
    }
}

void await_ready(RunState& run) {
    const Time limit = Clock::now() + run.scenario.timeout;
    ReadyCheck check(run.scenario.ready, run.shell, run.program->inbox());
    const auto answer = await_answer(run, [&] {
        const Time next = Clock::now() < limit ? check.ask(limit) : Time::max();
        run.unmet_ready = check.unmet();
        return next;
    });
    if (answer) {
        run.deadline = Time(Duration(answer->value));
    } else if (const Launch& launch = run.seen.launches.back(); launch.ready) {
        run.deadline = Time(launch.start + run.scenario.timeout);
    }
}

void run_workload(RunState& run) {
    if (!run.deadline) return;
    Channel nobody;
    nobody.leave_reading();
    Forked keeper([&] {
        return encode(keep_workload(run.scenario, run.shell, *run.deadline, run.workload_stdout(),
                                    run.program ? run.program->inbox() : nobody));
    });
    Observation result = decode(keeper.wait([&] { run.watch(); }));
    run.seen.workload = std::move(result.workload);
    if (!result.error.empty()) throw std::runtime_error(result.error);
    // The time is up for the server too, and the tracer records what it is doing.
    if (!run.seen.workload.value().exit) await_end(run);
}

void check_server(RunState& run) {
    const Expectation& expect = run.scenario.expect;
    if (expect.check.empty() && expect.invariant.empty()) return;
    if (run.program) {
        run.program->inbox().send({Message::Kind::checks});
        await_answer(run, Time::max);
    }
    restore_services(run);
    run_checks(run);
}

void stop_server(RunState& run) {
    if (run.program) run.program->inbox().send({Message::Kind::stop});
    await_end(run);
    // Checks that the timeout cut off have shown nothing.
    const Launch& launch = run.seen.launches.back();
    if (launch.stage == Stage::checks && !launch.exit) run.seen.check = run.seen.invariant = {};
}

}  // namespace faultrun::run
