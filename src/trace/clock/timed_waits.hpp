// Waits with a timeout, on a clock that skips.
//
// Such a call reaches the kernel unchanged. The program's clock is never behind the real one, so
// the kernel can only end the wait too late, and the tracer ends it when it is due.
#pragma once

#include <optional>
#include <vector>

#include "trace/core/timeouts.hpp"

namespace faultrun::trace {

std::vector<Watch> timed_waits();

/// The timeout of a call that is about to start, counted from now. Nothing if it has none, does not
/// wait at all, or goes by CPU time.
std::optional<Timeout> timeout_from_now(const Call& call, Duration lead);

/// Corrects the time that a wait says it had left, for those that say so.
void tell_time_left(const Call& call, Duration left, bool was_interrupted);

/// For a wait that was interrupted: leaves its arguments as a timeout would have.
void clear_ready_sets(const Call& call);

}  // namespace faultrun::trace
