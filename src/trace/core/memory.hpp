// A tracee's memory. Programs pass bad pointers and die at any time, so every access may fail.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace faultrun::trace {

/// The most entries to read of a list that a call names: the kernel's default fs.nr_open.
inline constexpr int list_limit = 1 << 20;

/// As many of the bytes as can be read.
std::string peek_bytes(pid_t tid, std::uint64_t address, std::size_t size);

/// A C string of at most PATH_MAX bytes.
std::optional<std::string> peek_string(pid_t tid, std::uint64_t address);

/// Writes to read-only pages too, if the thread is stopped.
bool poke_bytes(pid_t tid, std::uint64_t address, std::string_view bytes);

template <class T>
std::string_view bytes_of(const T& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// The value that `bytes` begin with. What they lack is zero.
template <class T>
T from_bytes(std::string_view bytes) {
    T value{};
    bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
}

template <class T>
std::vector<T> peek_array(pid_t tid, std::uint64_t address, std::size_t count) {
    const std::string bytes = peek_bytes(tid, address, count * sizeof(T));
    std::vector<T> values(bytes.size() / sizeof(T));
    if (!values.empty()) std::memcpy(values.data(), bytes.data(), values.size() * sizeof(T));
    return values;
}

template <class T>
std::optional<T> peek(pid_t tid, std::uint64_t address) {
    const auto values = peek_array<T>(tid, address, 1);
    return values.empty() ? std::nullopt : std::optional(values[0]);
}

template <class T>
bool poke(pid_t tid, std::uint64_t address, const T& value) {
    return poke_bytes(tid, address, bytes_of(value));
}

/// Changes to a tracee's memory that are taken back later.
class Patches {
public:
    void apply(pid_t tid, std::uint64_t address, std::string_view bytes);
    void undo(pid_t tid);

private:
    std::vector<std::pair<std::uint64_t, std::string>> originals_;
};

}  // namespace faultrun::trace
