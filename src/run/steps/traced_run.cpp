#include "run/steps/traced_run.hpp"

#include <fcntl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <functional>

#include "run/batch/observation_codec.hpp"
#include "run/observers/activity.hpp"
#include "run/observers/call_counter.hpp"
#include "run/observers/call_site_collector.hpp"
#include "run/observers/deadlock.hpp"
#include "run/observers/error_output.hpp"
#include "run/observers/exception_follower.hpp"
#include "run/observers/frame_names.hpp"
#include "run/observers/recorder.hpp"
#include "run/observers/stopwatch.hpp"
#include "run/observers/watching.hpp"
#include "run/steps/command.hpp"
#include "run/steps/streams.hpp"
#include "trace/core/tracer.hpp"

namespace faultrun::run {

namespace {

using namespace std::chrono_literals;
using trace::Call;
using trace::Caller;
using trace::Target;

constexpr Duration last_stretch = 1s;
constexpr Duration between_looks = 200ms;
constexpr Duration between_calls = 50ms;
// How many calls after an injection are followed, to see which of them fail too.
constexpr int aftermath_calls = 2000;
// Until each fault has matched: how many calls are followed after a file in the run directory is
// opened, and for how many files.
constexpr int calls_per_glance = 16;
constexpr int glance_limit = 12;
constexpr pid_t init_pid = 1;

bool writes_to_stream(const Call& call) {
    return call.syscall->family == sys::Family::write && call.target() != nullptr &&
           call.target()->stream.value_or(0) != 0;
}

model::Observation empty_observation(const Scenario& scenario, const Command& command) {
    return {.executable = command.program,
            .faults = std::vector<model::FaultRecord>(scenario.faults.size())};
}

// The paths in a folder, those nearest to its top first.
std::vector<std::string> nearest_files(const std::filesystem::path& top) {
    constexpr std::size_t limit = 1000;
    std::vector<std::string> paths{""};
    std::error_code error;
    for (std::size_t next = 0; next < paths.size(); ++next) {
        if (std::filesystem::is_symlink(top / paths[next], error)) continue;
        for (std::filesystem::directory_iterator entry(top / paths[next], error), end;
             entry != end && paths.size() <= limit; entry.increment(error)) {
            paths.push_back(entry->path().lexically_relative(top));
        }
    }
    return {paths.begin() + 1, paths.end()};
}

// Connects the tracer, the faults and the record.
class TracedRun final : public trace::Listener, public faults::Host {
public:
    TracedRun(const Scenario& scenario, const RunSetting& setting, const Command& command)
        : scenario_(scenario),
          setting_(setting),
          directory_(setting.faults.directory),
          seen_(empty_observation(scenario, command)),
          streams_(scenario, directory_, setting.capture_folder),
          tracer_({command.executable, command.argv, command.environment, directory_,
                   streams_.given(), !scenario.callers_streams},
                  *this),
          unmatched_(scenario.faults.size(), true) {}

    model::Observation run(const std::function<void()>& meanwhile) {
        using enum DeadlockFinder::Outsiders;
        DeadlockFinder deadlocks(tracer_, directory_,
                                 setting_.outsiders          ? helpers
                                 : scenario_.callers_streams ? caller
                                                             : none);
        streams_.keep_lines(injector_.needs_output());
        if (setting_.probe.sites)
            surveyor_.emplace(directory_, setting_.probe.system_files, tracer_, unwinder_);
        tracer_.start(watching_for(scenario_, setting_, injector_));
        streams_.hand_over(tracer_);
        injector_.start();

        seen_.ending = await_end(deadlocks, meanwhile);
        seen_.duration = recorder_.now();
        seen_.overhead = overhead_.total();
        seen_.exit = tracer_.exit();
        if (seen_.exit) {
            await_descendants();
        } else if (meter_) {
            tracer_.pause();  // A crowd of busy threads leaves little time to read about each.
            seen_.activity = meter_->finish(seen_.overhead);
        }
        if (!tracer_.threads().empty()) seen_.blocked = deadlocks.describe_threads(unwinder_);
        tracer_.kill_all();
        conclude();
        return std::move(seen_);
    }

    trace::Decision call_started(const Call& call) override {
        const Stopwatch::Lap lap(overhead_);
        if (call.syscall->family == sys::Family::open && (trace::open_flags(call) & O_EXCL) != 0) {
            recorder_.creates_exclusively(call);
        }
        const bool surveyed = surveyor_ && surveyor_->call_started(call, recorder_.has_begun());
        trace::Decision decision = injector_.call_started(call);
        if (surveyed) decision.wants_result = true;
        if (setting_.census || has_unmatched()) census_.count(call);
        if (call.syscall->family == sys::Family::open) glance_after(call);
        errors_.call_started(call, decision.action, recorder_.now());
        if (call.is("kill") && call.int_arg(1) == SIGKILL)
            recorder_.sends_kill(call.caller, call.int_arg(0));
        if (injector_.needs_output() && writes_to_stream(call)) decision.wants_result = true;
        if (asks_for_parent(call)) decision.wants_result = true;
        if (aftermath_ > 0 && call.syscall->family != sys::Family::wait) {
            --aftermath_;
            decision.wants_result = true;
        }
        return decision;
    }

    long call_returned(const Call& call, long result) override {
        const Stopwatch::Lap lap(overhead_);
        result = injector_.call_returned(call, result);
        // A process may wait for its parent to become init.
        if (asks_for_parent(call) && result == setting_.reaper) result = init_pid;
        follower_.call_returned(call, result, errors_.writes_to_stderr(call));
        if (surveyor_) surveyor_->call_returned(call, result);
        if (injector_.needs_output() && writes_to_stream(call)) {
            streams_.read_lines(call, result, [&](auto line) { injector_.output_line(line); });
            streams_.keep_lines(injector_.needs_output());
        }
        if (!call.watched && has_unmatched() && !meter_) census_.count(call);
        const bool injected = call.id == last_injected_;
        const bool moves_data = call.syscall->buffer != sys::Buffer::none;
        if (recorder_.has_begun() && !injected && !call.by_loader &&
            (call.watched || moves_data || meter_) && is_real_failure(call, result)) {
            recorder_.failed_call(call, result);
        }
        if (meter_) meter_->call_returned(call, result, injected);
        return result;
    }

    void process_started(const Caller& process) override {
        recorder_.process_started(process);
        follower_.process_started(process);
        if (surveyor_) surveyor_->process_started(process);
    }
    void program_started(const Caller& process) override {
        recorder_.program_started(process);
        follower_.program_started(process);
        if (meter_) meter_->program_started(process);
    }
    void thread_ended(const Caller& thread) override {
        errors_.close_thread(thread);
        recorder_.thread_ended(thread);
    }
    void process_ended(const Caller& process, sys::Exit exit) override {
        errors_.close_process(process.pid);
        recorder_.process_ended(process, exit);
        follower_.process_ended(process.pid);
        if (meter_) meter_->process_ended(process, exit);
    }
    void amend_signal(const Caller& thread, siginfo_t& info) override {
        injector_.amend_signal(thread, info);
    }
    void signalled(const Caller& thread, const siginfo_t& info) override {
        const Stopwatch::Lap lap(overhead_);
        recorder_.signalled(thread, info);
        if (surveyor_) surveyor_->signalled(info);
    }
    void notice(const std::string& text) override { recorder_.notice(text); }
    void cannot_imitate(const std::string& text) override { recorder_.cannot_imitate(text); }
    void touched(std::size_t fault) override {
        unmatched_[fault] = false;
        seen_.faults[fault].untouched = false;
    }

    void matched(std::size_t fault, const Caller& caller, const Target* target) override {
        unmatched_[fault] = false;
        recorder_.matched(fault, caller, target);
    }
    void injected(std::size_t fault, const Call& call, const Target* target,
                  const std::string& result, std::uint64_t nth) override {
        follow_aftermath();
        touched(fault);
        last_injected_ = call.id;
        const model::Effect& effect = scenario_.faults[fault].effect;
        if (meter_ && (std::holds_alternative<model::Short>(effect) ||
                       std::holds_alternative<model::Delay>(effect))) {
            meter_->note_slowed();
        }
        recorder_.injected(fault, call, target, result, nth);
    }
    void event_began(std::size_t fault, const Target* place) override {
        follow_aftermath();
        const model::Fault& spec = scenario_.faults[fault];
        // One that begins at a call has been touched by that call.
        const bool untouched = place == nullptr && model::begins_at_trigger(spec);
        unmatched_[fault] = untouched;
        seen_.faults[fault].untouched = untouched;
        recorder_.event_began(
            fault, effect_name(spec.effect),
            place != nullptr ? target_text(*place, directory_) : spec.selector.path);
    }
    void event_ended(std::size_t fault) override {
        recorder_.event_ended(effect_name(scenario_.faults[fault].effect) + " ended");
    }
    void caused_signal(int signal) override { recorder_.caused_signal(signal); }
    void stop_draining(trace::FileId pipe) override { streams_.stop_draining(tracer_, pipe); }
    bool stack_matches(const Caller& thread, std::string_view glob) override {
        const model::Stack stack = unwinder_.stack(thread.pid, thread.tid, stacks::Detail::all);
        const bool matches = std::ranges::any_of(
            stack.frames, [&](const model::Frame& frame) { return frame_matches(glob, frame); });
        // The frame that was asked for may be among those that could not be read.
        if (!matches && !stack.note.empty()) notice(stack.note);
        return matches;
    }

private:
    bool has_unmatched() const { return std::ranges::count(unmatched_, true) > 0; }

    bool asks_for_parent(const Call& call) const {
        return setting_.reaper != 0 && call.syscall->number == SYS_getppid;
    }

    void exception_printed(const Caller& thread, model::RaisedException raised, bool writing) {
        using Fate = model::Exception::Fate;
        model::Exception& exception = raised.exception;
        if (exception.fate == Fate::outermost && writing && thread.is_main())
            settle_fate(exception, unwinder_.stack(thread.pid, thread.tid, stacks::Detail::all));
        recorder_.exception(raised);
        if (exception.fate != Fate::fatal && exception.fate != Fate::ignored)
            follower_.exception_printed(thread);
    }

    // If a `path` is mistyped, no filter stops at the calls that were meant. A search types none.
    void glance_after(const Call& open) {
        if (setting_.one_of_many || !has_unmatched() || !tracer_.narrows() ||
            glances_ == glance_limit || open.by_loader || open.target() == nullptr ||
            !open.target()->path.starts_with(directory_) ||
            open.target()->type == Target::Type::directory)
            return;
        ++glances_;
        tracer_.glance(calls_per_glance);
    }

    // From now on, failures of calls that no filter stops at are of interest too.
    void follow_aftermath() {
        if (recorder_.has_begun()) return;
        aftermath_ = aftermath_calls;
        if (tracer_.narrows()) tracer_.glance(aftermath_calls);
    }

    model::Ending await_end(DeadlockFinder& deadlocks, const std::function<void()>& meanwhile) {
        Time deadline = Clock::now() + scenario_.timeout;
        const Duration stretch = std::min(last_stretch, scenario_.timeout / 2);
        Time next_call = Clock::now() + between_calls;
        for (Time next_look = Clock::now() + between_looks; !tracer_.exit();) {
            const Time now = Clock::now();
            if (now >= next_call) {
                meanwhile();
                next_call = now + between_calls;
            }
            if (!meter_ && now >= deadline - stretch) {
                // If faultrun itself was stopped or starved, the stretch is still to be watched.
                deadline = std::max(deadline, now + stretch / 2);
                tracer_.survey();
                meter_.emplace(tracer_, directory_, overhead_.total());
            }
            if (now >= deadline) return model::Ending::timeout;
            if (now >= next_look) {
                if (deadlocks.look()) return model::Ending::deadlock;
                if (meter_) meter_->sample(deadline);
                next_look = Clock::now() + between_looks;
            }
            follower_.stop_other_threads();
            const Time next_phase = meter_ ? deadline : deadline - stretch;
            tracer_.step(std::min({next_look, next_call, next_phase}), next_phase);
        }
        return model::Ending::exited;
    }

    void await_descendants() {
        const Time deadline = Clock::now() + scenario_.expect.grace;
        tracer_.step(Time{});
        while (tracer_.has_tracees() && Clock::now() < deadline) tracer_.step(deadline, deadline);
        for (const Caller& process : tracer_.processes()) seen_.orphans.push_back(process.process);
    }

    void conclude() {
        streams_.finish();
        errors_.close_all();
        recorder_.finish();
        if (surveyor_) save_survey(setting_.capture_folder, surveyor_->finish());
        seen_.error_lines = errors_.lines();
        if (setting_.census || has_unmatched()) seen_.calls = census_.counts();
        if (setting_.census && census_.overflowed())
            notice("there were more calls than are listed");
        const std::vector<faults::Tally> tallies = injector_.tallies();
        for (std::size_t i = 0; i < tallies.size(); ++i) {
            model::FaultRecord& record = seen_.faults[i];
            record.matched = tallies[i].matched;
            record.fired = tallies[i].fired;
            record.opened = tallies[i].opened;
            record.closed = tallies[i].closed;
            record.outranked = tallies[i].outranked;
        }
        if (std::ranges::any_of(seen_.faults, &model::FaultRecord::untouched))
            seen_.files = nearest_files(directory_);
        if (errors_.saw_leak_checker_fail()) {
            seen_.error =
                "LeakSanitizer cannot run under a tracer, and spoils the exit status: "
                "set ASAN_OPTIONS=detect_leaks=0 in the scenario's env";
        }
    }

    const Scenario& scenario_;
    const RunSetting& setting_;
    const std::string directory_;
    model::Observation seen_;
    stacks::Unwinder unwinder_;
    Recorder recorder_{seen_, directory_, unwinder_};
    CallCounter census_{directory_, setting_.census};
    Streams streams_;
    trace::Tracer tracer_;
    ErrorOutput errors_{tracer_, std::bind_front(&TracedRun::exception_printed, this)};
    ExceptionFollower follower_{tracer_, directory_,
                                std::bind_front(&Recorder::worked_on, &recorder_)};
    Stopwatch overhead_;
    faults::Injector injector_{scenario_.faults, setting_.faults, tracer_, *this};
    std::optional<ActivityMeter> meter_;
    std::optional<CallSiteCollector> surveyor_;
    std::vector<bool> unmatched_;
    std::uint64_t last_injected_ = 0;
    int aftermath_ = 0;
    int glances_ = 0;
};

}  // namespace

model::Observation trace_program(const Scenario& scenario, const RunSetting& setting,
                                 const std::function<void()>& meanwhile) {
    return TracedRun(scenario, setting, command_of(scenario, setting.faults.directory))
        .run(meanwhile);
}

}  // namespace faultrun::run
