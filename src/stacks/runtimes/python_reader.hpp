// Reads objects and frames out of a CPython interpreter's memory.
#pragma once

#include <optional>
#include <string>

#include "model/frame.hpp"
#include "stacks/memory.hpp"
#include "stacks/runtimes/python_layout.hpp"

namespace faultrun::stacks {

/// Any function may throw Damaged.
class PythonReader {
public:
    /// The memory does not hold what an interpreter would.
    struct Damaged {};

    /// `runtime` is the address of _PyRuntime.
    PythonReader(Memory& memory, const PythonLayout& layout, Address runtime)
        : memory_(memory), layout_(layout), runtime_(runtime) {}

    const PythonLayout& layout() const { return layout_; }

    template <typename T = Address>
    T get(Address address) {
        const auto value = memory_.get<T>(address);
        if (!value) throw Damaged{};
        return *value;
    }

    /// What a slot of a frame refers to, or 0. From 3.14 on, its low bits are flags.
    Address object_in(Address slot);
    /// By name, since a copy relocation can move a type away from its symbol.
    bool has_type(Address object, std::string_view name);
    /// A str, as UTF-8.
    std::string text(Address object);

    struct ThreadState {
        Address interpreter = 0;
        Address frame = 0;  ///< The innermost. It is 0 if the thread runs no Python.
    };
    /// `thread` is a machine::Thread::pointer.
    ThreadState find_thread(Address thread);

    /// Nothing for the frames that Python's own tracebacks leave out.
    std::optional<Frame> read_frame(Address frame);

private:
    Address get_fresh(Address address) const;
    std::string bytes(Address address, std::uint64_t size, std::uint64_t limit);
    ThreadState search(Address thread);
    Address frame_of(Address state, Address thread);
    char owner_of(Address frame);
    std::int64_t instruction_of(Address frame, Address code);

    Memory& memory_;
    const PythonLayout& layout_;
    Address runtime_;
};

}  // namespace faultrun::stacks
