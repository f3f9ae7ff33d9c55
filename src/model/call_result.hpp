// What a fault made of a call.
#pragma once

#include <cstdint>
#include <variant>

#include "sys/time.hpp"

namespace faultrun::inline model {

struct CallFailure {
    int error = 0;
    bool operator==(const CallFailure&) const = default;
};
struct CallValue {
    long value = 0;
    bool operator==(const CallValue&) const = default;
};
/// To move nothing of what was asked for is an end of file.
struct CallTransfer {
    std::uint64_t moved = 0;
    std::uint64_t asked = 0;
    bool operator==(const CallTransfer&) const = default;
};
struct CallSignal {
    int signal = 0;
    bool operator==(const CallSignal&) const = default;
};
struct CallDelay {
    Duration duration{};
    bool operator==(const CallDelay&) const = default;
};
/// The call itself is unchanged, but its peer's answer is late.
struct CallUnanswered {
    Duration latency{};  ///< `forever` for a silent peer.
    bool operator==(const CallUnanswered&) const = default;
};
using CallResult =
    std::variant<CallFailure, CallValue, CallTransfer, CallSignal, CallDelay, CallUnanswered>;

/// The errno, or 0 if the call did not fail.
inline int error_of(const CallResult& result) {
    const auto* failure = std::get_if<CallFailure>(&result);
    return failure != nullptr ? failure->error : 0;
}

}  // namespace faultrun::inline model
