// The record of a helper: a service or the workload, which run beside the program and are not
// traced.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sys/time.hpp"
#include "sys/wait_status.hpp"

namespace faultrun::inline model {

struct HelperEvent {
    enum class Kind : std::uint8_t {
        started,
        ready,
        signalled,  ///< By `service-down`, at its start or its end.
        stopped,    ///< faultrun ended it, or asked it to end.
        ended,
    };

    Duration time{};  ///< From the program's start, so a service's first are negative.
    Kind kind = Kind::started;
    int signal = 0;  ///< For `signalled` and `stopped`.
    sys::Exit exit;  ///< For `ended`.
};

/// Both ends of what a command printed.
struct Printed {
    std::string out;
    std::string err;  ///< Empty for a service, whose streams share `out`.
};

struct HelperRecord {
    std::string name;  ///< A service's.
    std::vector<HelperEvent> events;
    Printed printed;
    std::optional<sys::Exit> exit;  ///< Empty if faultrun had to kill it.
    /// It is a workload that had made no progress for a while when faultrun killed it.
    bool stuck = false;
};

}  // namespace faultrun::inline model
