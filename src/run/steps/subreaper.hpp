// Adopting, reaping and ending the descendants of one of faultrun's processes.
#pragma once

#include <sys/types.h>

namespace faultrun::run {

/// Sends a signal only if the kernel knows `pid` as a child of this process. Nothing else can get a
/// child's id until it is reaped, so the caller must have no other thread that reaps.
void signal_child(pid_t pid, int signal);

/// Makes this process the parent of its descendants' orphans.
class Subreaper {
public:
    Subreaper();
    Subreaper(const Subreaper&) = delete;
    Subreaper& operator=(const Subreaper&) = delete;
    /// Kills and reaps every descendant.
    ~Subreaper();

    /// Reaps the children that have ended, until it comes to `kept`, which its owner will reap.
    static void reap_others(pid_t kept);
};

}  // namespace faultrun::run
