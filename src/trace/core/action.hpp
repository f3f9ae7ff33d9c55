// What the tracer can do to a call that is about to start.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <variant>

#include "sys/time.hpp"

namespace faultrun::trace {

struct Proceed {};

/// The call is not made, and gives `result` (a negative errno for a failure).
struct Return {
    long result;
    int signal = 0;  ///< Raised in the calling thread, as if by the kernel.
};

/// The call is made, for no more than this many bytes.
struct Shorten {
    std::uint64_t bytes;
};

/// The thread sleeps first. Signals reach it meanwhile.
struct Stall {
    Duration duration;
};

/// The call is made with these bytes in the caller's memory, which is restored afterwards.
struct Rewrite {
    std::uint64_t address;
    std::string bytes;
};

/// The call starts once this process, which has been killed, is gone.
struct AwaitEnd {
    pid_t pid;
};

using Action = std::variant<Proceed, Return, Shorten, Stall, Rewrite, AwaitEnd>;

struct Decision {
    Action action;
    /// Asks for Listener::call_returned, at the price of a second stop.
    bool wants_result = false;
};

}  // namespace faultrun::trace
