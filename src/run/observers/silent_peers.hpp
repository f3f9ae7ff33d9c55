// Finds the silent peer among all that a thread waits for.
#pragma once

#include "run/observers/observer.hpp"

namespace faultrun::run {

/// If the call waits on a socket whose peer a fault has silenced, puts that socket first among the
/// wait's files, in the place of one of them. The program must be paused.
void add_silent_peer(LaunchContext& context, const trace::Call& call, Wait& wait);

}  // namespace faultrun::run
