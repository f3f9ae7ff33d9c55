// The seccomp filter that decides which calls stop for the tracer.
#pragma once

#include <linux/filter.h>

#include <cstdint>
#include <span>
#include <vector>

#include "trace/filter/watch.hpp"

namespace faultrun::trace {

/// Tells our filter's stops from those that a program's own filter asks for.
inline constexpr std::uint16_t filter_mark = 0xfa17;

/// Stops at `watches`, and at the few calls that the tracer must see for itself.
std::vector<sock_filter> build_filter(std::span<const Watch> watches);

/// Stops at `watches` alone: for loading on top of the first.
std::vector<sock_filter> build_added_filter(std::span<const Watch> watches);

}  // namespace faultrun::trace
