// `clock: skip`: decides when the program's clock jumps, and watches it on its way to the horizon.
#pragma once

#include <optional>

#include "run/clock/idle_waits.hpp"
#include "run/clock/real_time_sources.hpp"
#include "run/clock/service_watch.hpp"
#include "run/observers/activity.hpp"
#include "run/observers/stopwatch.hpp"

namespace faultrun::run {

class ClockSkipper final : public Observer {
public:
    /// Comes before the program starts.
    ClockSkipper(LaunchContext& context, const Stopwatch& overhead);

    /// Jumps if it may. Returns the real time at which to call it again, if no thread stops first.
    Time advance();
    bool has_reached_horizon() const { return context_.launch().clock.reached_horizon; }
    /// What the program has done in the second half of its time.
    Activity activity() { return second_half_.value().measure(overhead_.total()); }
    /// Returns the result that the program gets.
    long amend(const trace::Call& call, long result) { return sources_.amend(call, result); }

    void add_to(trace::Plan& plan) const override;
    bool call_started(const trace::Call& call) override;
    void call_returned(const trace::Call& call, long result) override;
    void program_started(const trace::Caller& process) override;
    void process_ended(const trace::Caller& process, sys::Exit exit) override;
    void finish() override;

private:
    Time watch_horizon();
    bool try_to_jump(Time limit);
    void jump_to(Time time);

    const Stopwatch& overhead_;
    trace::SkippingClock& clock_;
    SocketSurvey sockets_{context_};
    IdleWaits waits_{context_, sockets_};
    ServiceWatch services_{context_};
    RealTimeSources sources_{context_, clock_};
    std::optional<ActivityMeter> second_half_;
    Time origin_ = clock_.now();  ///< From which the horizon counts.
    // These three are in real time.
    Time next_sample_;
    Time last_jump_;
    Time held_until_;
    bool had_no_deadline_ = false;
    bool follows_calls_ = false;
    bool has_noted_others_ = false;
};

}  // namespace faultrun::run
