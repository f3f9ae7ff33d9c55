// The things that happen to a traced program, in order of time.
#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "model/call_result.hpp"
#include "model/thread_id.hpp"
#include "sys/wait_status.hpp"

namespace faultrun::inline model {

/// Where a signal came from.
struct Sender {
    enum class Kind : std::uint8_t {
        unknown,
        kernel,
        terminal,
        fault,
        itself,
        process,
        ended_process,
        outside,
        stop,  ///< The scenario's `stop`.
    };
    Kind kind = Kind::unknown;
    std::string process;  ///< For Kind::process.

    /// Whether the signal comes of what the process itself did.
    bool is_own_doing() const { return kind == Kind::kernel || kind == Kind::itself; }
    bool operator==(const Sender&) const = default;
};

/// A call that a fault hit, or that failed by itself after a fault.
struct CallEnded {
    bool injected = false;
    std::string syscall;
    std::string place;
    CallResult result;
    bool operator==(const CallEnded&) const = default;
};
/// A lasting fault began or ended. It belongs to no thread.
struct FaultChanged {
    std::string fault;
    bool began = true;
    std::string place;
    bool operator==(const FaultChanged&) const = default;
};
struct SignalArrived {
    int signal = 0;
    Sender sender;
    bool ignored = false;
    bool operator==(const SignalArrived&) const = default;
};
struct ExceptionPrinted {
    std::string type;
    std::string message;
    bool operator==(const ExceptionPrinted&) const = default;
};
/// It ended by itself, and not with its process.
struct ThreadEnded {
    bool operator==(const ThreadEnded&) const = default;
};
struct ProcessEnded {
    sys::Exit exit;
    Sender sender;
    bool operator==(const ProcessEnded&) const = default;
};

struct TimelineEvent {
    Duration time{};
    ThreadId thread;
    std::variant<CallEnded, FaultChanged, SignalArrived, ExceptionPrinted, ThreadEnded,
                 ProcessEnded>
        what;
    std::uint64_t count = 1;  ///< The same, several times in a row.

    template <class What>
    const What* as() const {
        return std::get_if<What>(&what);
    }
    bool is_injection() const { return as<CallEnded>() != nullptr && as<CallEnded>()->injected; }
    bool repeats(const TimelineEvent& other) const {
        return thread == other.thread && what == other.what;
    }
};

}  // namespace faultrun::inline model
