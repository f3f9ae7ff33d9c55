// The only way in which the tracer signals a process. An id that has been reaped may be a
// stranger's at any time, while one that has not can belong to nobody else.
#pragma once

#include <sys/types.h>

namespace faultrun::trace {

/// Whether the kernel lists the thread among this process's tracees or children, dead or alive.
bool is_tracee(pid_t tid);

/// kill(2) and tgkill(2), which do nothing unless is_tracee.
void signal_tracee(pid_t pid, int signal);
void signal_tracee_thread(pid_t pid, pid_t tid, int signal);

}  // namespace faultrun::trace
