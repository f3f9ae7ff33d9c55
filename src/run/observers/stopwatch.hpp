// Adds up the time that is spent in certain scopes.
#pragma once

#include "sys/time.hpp"

namespace faultrun::run {

class Stopwatch {
public:
    /// Runs the stopwatch for as long as it lives. One may be made while another lives.
    class Lap {
    public:
        explicit Lap(Stopwatch& watch) : watch_(watch) {
            if (watch_.laps_++ == 0) watch_.started_ = Clock::now();
        }
        Lap(const Lap&) = delete;
        Lap& operator=(const Lap&) = delete;
        ~Lap() {
            if (--watch_.laps_ == 0) watch_.total_ += Clock::now() - watch_.started_;
        }

    private:
        Stopwatch& watch_;
    };

    Duration total() const { return total_; }

private:
    Duration total_{};
    Time started_;
    int laps_ = 0;
};

}  // namespace faultrun::run
