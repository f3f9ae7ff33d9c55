// What wait(2) reports, as types.
#pragma once

#include <string>

namespace faultrun::sys {

/// How a process ended.
struct Exit {
    int code = 0;    ///< Meaningful when `signal` is 0.
    int signal = 0;  ///< The signal that killed it, or 0.

    bool operator==(const Exit&) const = default;
    /// "exit 1" or "killed by SIGABRT".
    std::string describe() const;
};

class WaitStatus {
public:
    explicit WaitStatus(int raw) : raw_(raw) {}

    bool ended() const;
    Exit exit() const;

    /// For a ptrace stop: its signal, and its PTRACE_EVENT_* or 0.
    int stop_signal() const;
    int event() const { return raw_ >> 16; }
    bool syscall_stop() const;

private:
    int raw_;
};

}  // namespace faultrun::sys
