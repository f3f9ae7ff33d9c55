// Which calls are to stop for the tracer.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "trace/decode/call.hpp"

namespace faultrun::trace {

/// A test of one argument, cheap enough for a filter.
struct Condition {
    enum class Test : std::uint8_t { int_equals, equals, exceeds, has_bits };
    sys::Arg arg;
    Test test;
    std::uint64_t value;

    auto operator<=>(const Condition&) const = default;
};

/// Calls of one number: all of them, or those on one descriptor or with certain arguments.
struct Watch {
    int syscall;
    std::optional<int> descriptor;
    std::optional<Condition> only_if;

    auto operator<=>(const Watch&) const = default;
};

/// Calls on certain files, pipes or sockets, under whatever numbers the program has them.
struct Interest {
    /// Tells the tracer by which calls a process can come to hold one.
    enum class Among : std::uint8_t { paths, files, pipes, sockets, streams };

    Among among;
    /// A call that can name its target without a descriptor always stops.
    std::vector<int> syscalls;
    /// It must not depend on the descriptor's number. Empty means all.
    std::function<bool(const Target&)> wants;
    std::vector<int> streams;  ///< For Among::streams: 0, 1 or 2.
    /// Calls on a descriptor that is not open for writing need not stop.
    bool only_writable = false;
    /// `wants` looks at a socket's peer, so it is asked again when the socket connects.
    bool by_peer = false;
};

using PathTest = std::function<bool(std::string_view)>;

/// The listener hears of these calls, and may hear of others.
struct Plan {
    std::vector<Watch> watches;
    std::vector<Interest> interests;
    /// The paths that rules name. A file with several paths is reported under one of these.
    std::vector<PathTest> paths;

    bool empty() const { return watches.empty() && interests.empty(); }
    /// Adds every call of these numbers.
    void add_calls(const std::vector<int>& syscalls);
};

/// The calls for which Call::connects holds.
std::vector<Watch> connecting_calls();

/// The numbers of the calls in these families and of these names, where the architecture has them.
std::vector<int> syscalls_of(std::initializer_list<sys::Family> families,
                             std::initializer_list<std::string_view> names = {});

}  // namespace faultrun::trace
