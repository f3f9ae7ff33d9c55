#include "run/steps/subreaper.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "sys/time.hpp"
#include "trace/core/proc.hpp"

namespace faultrun::run {

namespace {

constexpr int only_look = WEXITED | WNOHANG | WNOWAIT | __WALL;
// A process in uninterruptible sleep may never end.
constexpr Duration patience = std::chrono::seconds(5);

}  // namespace

void signal_child(pid_t pid, int signal) {
    siginfo_t info{};
    if (pid > 0 && ::waitid(P_PID, pid, &info, only_look) == 0) ::kill(pid, signal);
}

Subreaper::Subreaper() {
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
}

// Each child that dies hands its own children to the subreaper, so this reaches them all.
Subreaper::~Subreaper() {
    const Time deadline = Clock::now() + patience;
    for (pid_t ended = 0; ended >= 0 && Clock::now() < deadline;) {
        ended = ::waitpid(-1, nullptr, WNOHANG | __WALL);
        if (ended != 0) continue;
        for (const pid_t child : trace::proc::children(::getpid())) signal_child(child, SIGKILL);
        ::usleep(500);
    }
}

void Subreaper::reap_others(pid_t kept) {
    for (;;) {
        siginfo_t info{};
        if (::waitid(P_ALL, 0, &info, only_look) < 0 || info.si_pid == 0 || info.si_pid == kept)
            return;
        ::waitpid(info.si_pid, nullptr, WNOHANG | __WALL);
    }
}

}  // namespace faultrun::run
