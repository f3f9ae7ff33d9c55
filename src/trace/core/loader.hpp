// Tells the dynamic loader's calls from the program's.
#pragma once

#include <sys/types.h>

#include <cstdint>

#include "trace/core/memory.hpp"

namespace faultrun::trace {

/// Where one process image's loader lies. A static program has none.
class Loader {
public:
    Loader() = default;
    /// For a thread stopped at its exec.
    explicit Loader(pid_t tid);

    bool made_call_at(std::uint64_t ip) const { return ip >= start_ && ip < end_; }

    /// Deals with a SIGTRAP if it is the one that this class arranged.
    bool take_trap(pid_t tid);

private:
    std::uint64_t start_ = 0;
    std::uint64_t end_ = 0;
    std::uint64_t entry_ = 0;
    Patches breakpoint_;
};

}  // namespace faultrun::trace
