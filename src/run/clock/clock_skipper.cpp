#include "run/clock/clock_skipper.hpp"

#include <sys/syscall.h>

#include <algorithm>

#include "run/observers/recorder.hpp"

namespace faultrun::run {

namespace {

using namespace std::chrono_literals;

// A shorter wait is over before a jump would be.
constexpr Duration shortest_jump = 100us;
// A thread that has just been resumed is most often asleep again within the first of these.
constexpr Duration shortest_gap = 10us;
constexpr Duration longest_gap = 5ms;
// A jump nearly always wakes a thread, whose stop comes sooner.
constexpr Duration gap_after_jump = 500us;
// How long the program must have been at rest where something unseen may be about to wake it.
constexpr Duration long_rest = 1s;
constexpr Duration between_samples = 200ms;
constexpr Duration between_marks = 2ms;
constexpr std::size_t mark_limit = 4096;

}  // namespace

ClockSkipper::ClockSkipper(LaunchContext& context, const Stopwatch& overhead)
    : Observer(context),
      overhead_(overhead),
      clock_(context.tracer.use_skipping_clock(context.setting.clock_lead)) {}

void ClockSkipper::add_to(trace::Plan& plan) const {
    const std::vector<trace::Watch> watches = trace::SkippingClock::watches();
    plan.watches.insert(plan.watches.end(), watches.begin(), watches.end());
    plan.add_calls({SYS_io_submit});
    sockets_.add_to(plan);
    sources_.add_to(plan);
}

bool ClockSkipper::call_started(const trace::Call& call) {
    // The disk may tell of its end through an eventfd, on which a wait looks idle.
    if (call.syscall->number == SYS_io_submit) held_until_ = Clock::now() + long_rest;
    // The socket's options must be the program's own again before it connects anew.
    if (sockets_.tcp_timeouts().is_under_way() && call.syscall->number == SYS_connect)
        sockets_.update(services_.stopped_processes());
    return sockets_.call_started(call) || sources_.call_started(call);
}

void ClockSkipper::call_returned(const trace::Call& call, long result) {
    sockets_.call_returned(call, result);
    if (second_half_ && follows_calls_) second_half_->call_returned(call, result);
}

void ClockSkipper::program_started(const trace::Caller& process) {
    if (second_half_ && follows_calls_) second_half_->program_started(process);
}

void ClockSkipper::process_ended(const trace::Caller& process, sys::Exit exit) {
    if (second_half_ && follows_calls_) second_half_->process_ended(process, exit);
}

// Returns the moment that no jump may pass.
Time ClockSkipper::watch_horizon() {
    const Time now = clock_.now();
    // A server has nothing to get on with but what its clients ask, which they do in real time.
    if (context_.has_clients()) {
        origin_ = now;
        return Time::max();
    }
    const Duration horizon = context_.scenario.horizon;
    if (now < origin_ + horizon / 2) return origin_ + horizon / 2;
    if (!second_half_) {
        second_half_.emplace(context_, overhead_.total());
        follows_calls_ = true;
    }
    if (Clock::now() >= next_sample_) {
        second_half_->sample();
        next_sample_ = Clock::now() + between_samples;
    }
    // To follow every call is slow, and has served its purpose.
    if (follows_calls_ && second_half_->has_surely_worked()) {
        follows_calls_ = false;
        second_half_->stop_following();
    }
    context_.launch().clock.reached_horizon = now >= origin_ + horizon;
    return origin_ + horizon;
}

void ClockSkipper::jump_to(Time time) {
    Skipping& record = context_.launch().clock;
    const Time now = Clock::now();
    const bool has_helpers = context_.setting.has_helpers || context_.scenario.is_server();
    if (has_helpers && now - std::exchange(last_jump_, now) >= between_marks) {
        make_room(record.marks, mark_limit);
        record.marks.push_back({now - context_.start, record.skipped});
    }
    if ((has_helpers || sockets_.has_untraced_peer()) && !std::exchange(has_noted_others_, true)) {
        context_.note(
            "time was skipped for the traced processes only: services, peers and whatever else "
            "runs beside them saw real time");
    }
    clock_.jump_to(time);
    record.skipped = clock_.lead() - context_.setting.clock_lead;
    clock_.wake_due();
}

bool ClockSkipper::try_to_jump(Time limit) {
    const auto next_event = [&] {
        return std::min({clock_.next_deadline(), context_.tracer.next_action(),
                         sockets_.tcp_timeouts().next_deadline()});
    };
    if (Clock::now() < held_until_ || !services_.are_settled()) return false;
    const auto network_rests = [&] {
        sockets_.update(services_.stopped_processes());
        return !sockets_.has_data_in_transit() && !sockets_.tcp_timeouts().is_under_way();
    };
    if (!clock_.only_waits(network_rests, std::bind_front(&IdleWaits::is_idle, &waits_)) ||
        !clock_.has_all_deadlines())
        return false;

    const Time next = next_event();
    const Time target = std::min(next, limit);
    if (target == Time::max() || target - clock_.now() < shortest_jump) return false;
    // With no deadline at all, a deadlock may yet be proved, which says more than the horizon does.
    const bool has_no_deadline = next == Time::max();
    const bool needs_long_rest =
        sockets_.awaits_reply() || context_.has_clients() || (has_no_deadline && !had_no_deadline_);
    if (needs_long_rest && Clock::now() - clock_.last_stop() < long_rest) return false;
    had_no_deadline_ = has_no_deadline;
    jump_to(target);
    return true;
}

Time ClockSkipper::advance() {
    const Time limit = watch_horizon();
    const TcpTimeouts& tcp = sockets_.tcp_timeouts();
    if (tcp.is_under_way() || tcp.next_deadline() <= clock_.now())
        sockets_.update(services_.stopped_processes());
    const Time start = Clock::now();
    if (has_reached_horizon()) return start;
    if (try_to_jump(limit)) return clock_.now() >= limit ? start : Clock::now() + gap_after_jump;
    const Time end = Clock::now();
    return end + std::max(std::clamp((end - clock_.last_stop()) / 2, shortest_gap, longest_gap),
                          end - start);
}

void ClockSkipper::finish() {
    if (context_.launch().ending != Ending::timeout || has_reached_horizon()) return;
    if (clock_.has_unreachable_process()) {
        context_.note(
            "time could not be skipped, since a process is 32-bit, may not be read, or sets timers "
            "under a seccomp filter of its own");
    } else if (!waits_.obstacle().empty()) {
        context_.note("time was not skipped while a thread waited for " + waits_.obstacle() +
                      ", which might have answered");
    } else if (sockets_.awaits_reply()) {
        context_.note("time was hardly skipped, since an untraced peer had yet to reply");
    }
}

}  // namespace faultrun::run
