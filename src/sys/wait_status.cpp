#include "sys/wait_status.hpp"

#include <sys/wait.h>

#include "sys/names.hpp"

namespace faultrun::sys {

std::string Exit::describe() const {
    return signal != 0 ? "killed by " + signal_name(signal) : "exit " + std::to_string(code);
}

bool WaitStatus::ended() const {
    return WIFEXITED(raw_) || WIFSIGNALED(raw_);
}

Exit WaitStatus::exit() const {
    return WIFSIGNALED(raw_) ? Exit{.signal = WTERMSIG(raw_)} : Exit{.code = WEXITSTATUS(raw_)};
}

int WaitStatus::stop_signal() const {
    return WSTOPSIG(raw_);
}

bool WaitStatus::syscall_stop() const {
    return WIFSTOPPED(raw_) && stop_signal() == (SIGTRAP | 0x80);
}

}  // namespace faultrun::sys
