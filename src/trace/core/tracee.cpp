#include "trace/core/tracee.hpp"

#include <sys/wait.h>

#include <csignal>

namespace faultrun::trace {

bool is_tracee(pid_t tid) {
    siginfo_t info{};
    return tid > 0 && ::waitid(P_PID, tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

void signal_tracee(pid_t pid, int signal) {
    if (is_tracee(pid)) ::kill(pid, signal);
}

void signal_tracee_thread(pid_t pid, pid_t tid, int signal) {
    if (is_tracee(tid)) ::tgkill(pid, tid, signal);
}

}  // namespace faultrun::trace
