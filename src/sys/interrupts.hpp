// Ctrl-C and its kin as events in a wait loop, so that every destructor gets to run.
#pragma once

#include <poll.h>

#include <cstdint>
#include <exception>
#include <optional>
#include <vector>

#include "sys/fd.hpp"
#include "sys/time.hpp"

namespace faultrun::sys {

/// faultrun was asked to end.
struct Interrupted : std::exception {
    explicit Interrupted(int by) : signal(by) {}
    const char* what() const noexcept override { return "interrupted"; }
    int signal;
};

/// The signal by which one of faultrun's processes asks its child to end. It cannot be SIGTERM,
/// which `timeout` and CI runners send to the whole group: the processes must end in order, the
/// program before `teardown`, and `teardown` before what `setup` started.
int end_request();

/// Blocks SIGCHLD and the signals that ask for an end for good, and reads them.
class Interrupts {
public:
    /// Only faultrun's first process listens to the outside: SIGTERM, SIGINT, and SIGHUP without
    /// nohup. The others listen for end_request(). On a terminal that it shares with the program,
    /// Ctrl-C is the program's to handle, unless it is pressed twice in quick succession.
    enum Source : std::uint8_t { parent, terminal, shared_terminal };
    explicit Interrupts(Source source = parent);

    /// Waits until one of `fds` is ready, a child changes state, or `deadline` passes.
    /// Throws Interrupted.
    void wait(std::vector<pollfd>& fds, Time deadline = Time::max()) const;
    void wait(Time deadline) const;

    /// Whether a Ctrl-C was left to the program.
    bool passed_one_on() const { return passed_on_.has_value(); }

private:
    Source source_;
    mutable std::optional<Time> passed_on_;
    Fd signals_;
};

/// For a child about to exec: default dispositions and an empty mask. Async-signal-safe.
void reset_signals() noexcept;

}  // namespace faultrun::sys
