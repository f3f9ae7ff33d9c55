#include "trace/core/stop_poller.hpp"

#include <sched.h>

#include <algorithm>
#include <utility>

namespace faultrun::trace {

namespace {

using namespace std::chrono_literals;

constexpr Duration poll_limit = 1ms;
// A program can fill a pipe in about this time.
constexpr Duration between_looks = 150us;
// A yield that took this long gave the processor to something other than a tracee's one call.
constexpr Duration lost_turn = 300us;

// Each stop that comes within the limit earns one credit.
constexpr int credit_needed = 8;
constexpr int most = 64;
constexpr int price_of_miss = 2;
// On a busy machine, lost turns then take a small share of the time.
constexpr Duration loss_per_credit = 2us;
constexpr Duration longest_loss = 20ms;

}  // namespace

bool StopPoller::poll(const std::function<bool()>& has_stop,
                      const std::function<void()>& poll_others) {
    if (credit_ < credit_needed) return false;
    const Time start = Clock::now();
    for (Time now = start; now - start < poll_limit;) {
        if (now >= next_look_) {
            poll_others();
            now = Clock::now();
            next_look_ = now + between_looks;
        }
        if (has_stop()) {
            credit_ = std::min(credit_ + 1, most);
            return true;
        }
        ::sched_yield();
        const Time before = std::exchange(now, Clock::now());
        if (now - before > lost_turn) {
            credit_ -= static_cast<int>(std::min(now - before, longest_loss) / loss_per_credit);
            return false;
        }
    }
    credit_ -= price_of_miss;
    return false;
}

void StopPoller::slept(Duration time, bool found_stop) {
    if (credit_ >= credit_needed) return;
    if (time >= poll_limit) {
        if (credit_ > 0) credit_ = std::max(credit_ - price_of_miss, 0);
    } else if (found_stop) {
        ++credit_;
    }
}

}  // namespace faultrun::trace
