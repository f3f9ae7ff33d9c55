// Reads another process's memory.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>

namespace faultrun::stacks {

using Address = std::uint64_t;

/// Keeps the blocks that it has read, so it must not outlive the thread's stop.
class Memory {
public:
    explicit Memory(pid_t tid) : tid_(tid) {}

    pid_t tid() const { return tid_; }

    /// False unless every byte could be read.
    bool read(Address address, void* into, std::size_t size);

    /// The same, past the kept blocks: for large reads, and for what other threads change.
    bool read_fresh(Address address, void* into, std::size_t size) const;

    template <typename T = Address>
    std::optional<T> get(Address address) {
        T value{};
        return read(address, &value, sizeof value) ? std::optional(value) : std::nullopt;
    }

    std::optional<std::string> bytes(Address address, std::size_t size);

private:
    pid_t tid_;
    std::unordered_map<Address, std::string> blocks_;
};

}  // namespace faultrun::stacks
