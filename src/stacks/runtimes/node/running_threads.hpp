// Gives a process's other threads time to finish what they are in the middle of.
#pragma once

#include <sys/types.h>

#include "sys/time.hpp"

namespace faultrun::stacks::node {

enum class Threads { main, all };

/// Returns once each of those threads in the process of `tid` has stopped running, or has had
/// `processor_time` more.
void let_run(pid_t tid, Threads which, Duration processor_time);

}  // namespace faultrun::stacks::node
