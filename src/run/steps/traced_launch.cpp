// One launch of a program under the tracer, from its start until its last descendant is gone.

#include <sys/syscall.h>

#include <algorithm>
#include <cstdlib>

#include "run/clock/clock_skipper.hpp"
#include "run/observers/activity.hpp"
#include "run/observers/call_counter.hpp"
#include "run/observers/call_site_collector.hpp"
#include "run/observers/deadlock.hpp"
#include "run/observers/exception_follower.hpp"
#include "run/observers/fault_recorder.hpp"
#include "run/observers/quiet_meter.hpp"
#include "run/observers/stopwatch.hpp"
#include "run/observers/usage_collector.hpp"
#include "run/power/disk_recorder.hpp"
#include "run/power/power_steps.hpp"
#include "run/steps/command.hpp"
#include "run/steps/output_triggers.hpp"
#include "run/steps/tracer_process.hpp"
#include "sys/glob.hpp"

namespace faultrun::run {

namespace {

using namespace std::chrono_literals;
using trace::Call;
using trace::Caller;

constexpr Duration between_looks = 200ms;
constexpr pid_t init_pid = 1;
constexpr Duration wait_in_line = 200us;

bool may_narrow() {
    const char* value = std::getenv("FAULTRUN_NARROW");
    const std::string_view text = value != nullptr ? value : "";
    if (text.empty() || text == "0" || text == "1") return text != "0";
    throw std::runtime_error("FAULTRUN_NARROW must be 0 or 1, and is '" + std::string(text) + "'");
}

// A process that is not traced may give an open file a name that a rule matches.
void want_all_in(const std::string& directory, trace::Plan& plan) {
    for (trace::Interest& interest : plan.interests) {
        if (interest.among != trace::Interest::Among::paths) continue;
        interest.wants = [wants = interest.wants,
                          glob = sys::glob_escape(directory)](const trace::Target& target) {
            return wants(target) || sys::glob_covers(glob, target.path);
        };
    }
}

// Passes what the tracer sees to the faults and to a list of observers.
class TracedLaunch final : public trace::Listener {
public:
    TracedLaunch(const Scenario& scenario, const RunSetting& setting, const Command& command)
        : streams_(scenario, setting.faults.directory, setting.capture_folder),
          tracer_({command.executable, command.argv, command.environment, setting.faults.directory,
                   streams_.given(), !scenario.callers_streams, command.user},
                  *this),
          context_{scenario, setting, setting.faults.directory, tracer_} {
        context_.injector = &injector_;
        context_.launch().executable = command.program;
        if (command.user) streams_.give_to(*command.user);
        if (records_disk(scenario, setting)) {
            observers_.push_back(&disk_.emplace(context_, streams_));
            context_.start = Clock::now();
        }
        context_.launch().start = context_.start.time_since_epoch();
        if (setting.probe.sites) observers_.push_back(&call_sites_.emplace(context_, recorder_));
        if (setting.probe.usage) observers_.push_back(&usage_.emplace(context_));
        if (scenario.skips_time()) observers_.push_back(&skipper_.emplace(context_, overhead_));
    }

    Observation run(const std::function<void()>& meanwhile) {
        DeadlockFinder deadlocks(context_);
        tracer_.start(calls_to_stop_at());
        streams_.hand_over(tracer_);
        injector_.start();
        server_.start();

        Launch& launch = context_.launch();
        launch.ending = await_end(deadlocks, meanwhile);
        launch.duration = Clock::now() - context_.start;
        launch.overhead = overhead_.total();
        launch.exit = server_.exit();
        if (launch.exit) {
            await_descendants();
        } else if (skipper_ && skipper_->has_reached_horizon()) {
            launch.activity = skipper_->activity();
        } else if (activity_) {
            tracer_.pause();  // A crowd of busy threads leaves little time to read about each.
            launch.activity = activity_->measure(launch.overhead);
        }
        if (!tracer_.threads().empty()) {
            launch.blocked = deadlocks.describe_threads();
            launch.tasks = deadlocks.describe_tasks();
        }
        tracer_.kill_all();
        streams_.finish();
        fault_recorder_.record(injector_.tallies());
        tell(&Observer::finish);
        return std::move(context_.seen);
    }

    trace::Decision call_started(const Call& call) override {
        const Stopwatch::Lap lap(overhead_);
        bool wanted = asks_for_parent(call);
        for (Observer* observer : observers_) wanted |= observer->call_started(call);
        trace::Decision decision = injector_.call_started(call);
        if (disk_ && std::holds_alternative<trace::Proceed>(decision.action) &&
            disk_->must_wait(call))
            decision.action = trace::Stall{wait_in_line};
        for (Observer* observer : observers_)
            wanted |= observer->call_decided(call, decision.action);
        decision.wants_result |= wanted;
        return decision;
    }

    long call_returned(const Call& call, long result) override {
        const Stopwatch::Lap lap(overhead_);
        server_.call_returning(call, result);
        if (skipper_) result = skipper_->amend(call, result);
        result = injector_.call_returned(call, result);
        // A process may wait for its parent to become init.
        if (asks_for_parent(call) && result == context_.setting.reaper) result = init_pid;
        tell(&Observer::call_returned, call, result);
        return result;
    }

    void process_started(const Caller& it) override { tell(&Observer::process_started, it); }
    void program_started(const Caller& it) override { tell(&Observer::program_started, it); }
    void thread_ended(const Caller& it) override { tell(&Observer::thread_ended, it); }
    void process_ended(const Caller& it, sys::Exit exit) override {
        injector_.process_ended();
        tell(&Observer::process_ended, it, exit);
    }
    void amend_signal(const Caller& thread, siginfo_t& info) override {
        injector_.amend_signal(thread, info);
    }
    void signalled(const Caller& thread, const siginfo_t& info) override {
        const Stopwatch::Lap lap(overhead_);
        tell(&Observer::signalled, thread, info);
    }
    void notice(const std::string& text) override { context_.note(text); }

private:
    template <class Method, class... Arguments>
    void tell(Method method, const Arguments&... arguments) {
        for (Observer* observer : observers_) (observer->*method)(arguments...);
    }

    bool asks_for_parent(const Call& call) const {
        return context_.setting.reaper != 0 && call.syscall->number == SYS_getppid;
    }

    trace::Plans calls_to_stop_at() const {
        trace::Plans calls{injector_.plan(), injector_.lasting_plans(), may_narrow()};
        for (const Observer* observer : observers_) observer->add_to(calls.now);
        if (context_.setting.reaper != 0) calls.now.add_calls({SYS_getppid});
        if (context_.setting.has_helpers || context_.scenario.is_server()) {
            want_all_in(context_.directory, calls.now);
            for (trace::Plan& later : calls.later) want_all_in(context_.directory, later);
        }
        return calls;
    }

    Ending await_end(DeadlockFinder& deadlocks, const std::function<void()>& meanwhile) {
        Time& deadline = context_.deadline = Clock::now() + context_.scenario.timeout;
        const Duration stretch = last_stretch(context_.scenario);
        Stage stage = context_.launch().stage;
        Time next_call = Clock::now() + meanwhile_interval;
        for (Time next_look = Clock::now() + between_looks; !server_.exit();) {
            const Time now = Clock::now();
            if (now >= next_call) {
                meanwhile();
                next_call = now + meanwhile_interval;
            }
            // The checks and `stop` each have a deadline of their own.
            if (std::exchange(stage, context_.launch().stage) != stage && activity_) {
                std::erase(observers_, &*activity_);
                activity_.reset();
            }
            if (!activity_ && now >= deadline - stretch) {
                // If faultrun itself was stopped or starved, the stretch is still to be watched.
                deadline = std::max(deadline, now + stretch / 2);
                observers_.push_back(&activity_.emplace(context_, overhead_.total()));
            }
            if (now >= deadline) return Ending::timeout;
            if (now >= next_look) {
                if (server_.awaits_program() && deadlocks.look()) return Ending::deadlock;
                if (activity_) activity_->sample(deadline);
                if (!activity_ && is_quiet_for_too_long()) deadline = Clock::now() + stretch;
                next_look = Clock::now() + between_looks;
            }
            tell(&Observer::between_steps);
            const Time next_phase = activity_ ? deadline : deadline - stretch;
            const Time next_jump = skipper_ ? skipper_->advance() : Time::max();
            if (skipper_ && skipper_->has_reached_horizon()) return Ending::timeout;
            tracer_.step(std::min({next_look, next_call, next_phase, next_jump}), next_phase);
        }
        return Ending::exited;
    }

    // A server is quiet whenever its workload is.
    bool is_quiet_for_too_long() {
        const Probe& probe = context_.setting.probe;
        if (!probe.outputs || context_.scenario.is_server()) return false;
        return quiet_.look() >= probe.quiet_limit && recorder_.is_after_fault();
    }

    void await_descendants() {
        const Time deadline = Clock::now() + context_.scenario.expect.grace;
        tracer_.step(Time{});
        while (tracer_.has_tracees() && Clock::now() < deadline) tracer_.step(deadline, deadline);
        for (const Caller& process : tracer_.processes())
            context_.launch().orphans.push_back(process.process);
    }

    Streams streams_;
    trace::Tracer tracer_;
    LaunchContext context_;
    Stopwatch overhead_;
    QuietMeter quiet_{context_};
    Recorder recorder_{context_};
    FaultRecorder fault_recorder_{context_, recorder_, streams_};
    faults::Injector injector_{context_.scenario.faults, context_.setting.faults, tracer_,
                               fault_recorder_};
    CallCounter call_counter_{context_, fault_recorder_};
    ErrorOutput error_output_{context_, recorder_,
                              std::bind_front(&ExceptionFollower::printed, &exceptions_)};
    ExceptionFollower exceptions_{context_, recorder_, error_output_};
    ServerControl server_{context_, injector_, recorder_};
    OutputTriggers output_triggers_{context_, streams_, injector_, server_};
    std::optional<CallSiteCollector> call_sites_;
    std::optional<UsageCollector> usage_;
    std::optional<DiskRecorder> disk_;
    std::optional<ActivityMeter> activity_;
    std::optional<ClockSkipper> skipper_;
    /// An exception's last lines must be read before its thread's end is recorded. The recorder
    /// must hear of the main process's end before another takes its place.
    std::vector<Observer*> observers_{&error_output_, &exceptions_,     &output_triggers_,
                                      &call_counter_, &fault_recorder_, &recorder_,
                                      &server_};
};

}  // namespace

Observation trace_launch(const Scenario& scenario, const RunSetting& setting,
                         const std::function<void()>& meanwhile) {
    return TracedLaunch(scenario, setting, command_of(scenario, setting.faults.directory))
        .run(meanwhile);
}

}  // namespace faultrun::run
