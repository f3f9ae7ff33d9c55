// The machine code of the clock functions in faultrun's vDSO. clock_code_x86_64.cpp and
// clock_code_arm64.cpp hold it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace faultrun::trace {

/// The page that the tracer shares with every process.
struct ClockPage {
    std::int64_t lead = 0;  ///< In nanoseconds, added to the real time.
    /// Not zero if the kernel's vDSO is of no use, since it makes a system call itself.
    std::int64_t makes_calls = 0;
};

/// What the code begins with, filled in for each process.
struct ClockLinks {
    std::uint64_t page = 0;
    std::uint64_t kernels_clock_gettime = 0;  ///< May be 0.
};

/// A bit for each clock that tells the time of day or the time since boot. The code has this value
/// too. Its own calls of clock_gettime set bit 32 of the clock's id, which the kernel ignores and
/// which keeps them from stopping.
inline constexpr unsigned skipping_clocks = 0xbf3;

inline bool is_skipping_clock(std::uint64_t id) {
    return id < 32 && (skipping_clocks >> id & 1) != 0;
}

struct ClockCode {
    struct Function {
        std::string_view name;
        std::size_t offset;
    };
    std::string_view bytes;           ///< They work at any address.
    std::vector<Function> functions;  ///< The first is clock_gettime.
    /// The symbol version under which libraries look for them, and its ELF hash.
    std::string_view version;
    std::uint32_t version_hash;
};
ClockCode clock_code();

}  // namespace faultrun::trace
