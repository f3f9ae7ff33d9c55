// Measures how long a program goes without using the processor.
#pragma once

#include "run/observers/observer.hpp"
#include "trace/core/proc.hpp"

namespace faultrun::run {

class QuietMeter {
public:
    explicit QuietMeter(LaunchContext& context) : context_(context) {}

    /// Returns how long the program has been quiet, and keeps the longest such time in the launch.
    Duration look() {
        // A runtime's own threads wake now and then, however stuck the program is.
        constexpr int share_of_noise = 100;
        Duration total{};
        for (const trace::Caller& thread : context_.tracer.threads())
            total += trace::proc::cpu_time(thread.tid).value_or(trace::proc::CpuTime{}).running;
        const Time now = Clock::now();
        const Duration used = total - std::exchange(total_, total);
        const Duration passed = now - std::exchange(last_look_, now);
        if (used < Duration{} || used > passed / share_of_noise) quiet_since_ = now;
        Duration& longest = context_.launch().longest_quiet;
        longest = std::max(longest, now - quiet_since_);
        return now - quiet_since_;
    }

private:
    LaunchContext& context_;
    Duration total_{};
    Time last_look_ = Clock::now();
    Time quiet_since_ = last_look_;
};

}  // namespace faultrun::run
