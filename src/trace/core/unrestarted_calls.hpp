// The calls that the kernel ends, and does not restart, when something wakes them. The tracer must
// know their arguments to make them go on.
#pragma once

#include <vector>

#include "trace/filter/watch.hpp"

namespace faultrun::trace {

/// Waits with a timeout of their own, large writes, and reads that wait for all their bytes.
std::vector<Watch> fragile_calls();

/// Those that fail with EINTR on a socket that has a timeout.
std::vector<Watch> socket_waits();
bool sets_socket_timeout(const Call& call);

/// What must be watched from the start if Registers::forgets_calls. Otherwise nothing.
std::vector<Watch> unrecoverable_calls();

}  // namespace faultrun::trace
