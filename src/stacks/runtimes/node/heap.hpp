// Reads the objects on V8's heap.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "stacks/runtimes/node/layout.hpp"

namespace faultrun::stacks::node {

/// A small integer in the upper half, or an object's address plus 1.
using Value = std::uint64_t;

inline constexpr bool is_small_integer(Value value) {
    return (value & 0xffffffff) == 0;
}
inline constexpr std::int32_t small_integer(Value value) {
    return static_cast<std::int32_t>(value >> 32);
}

struct Named {
    std::string name;
    Value value = 0;
};

/// The text of a string as V8 holds it: Latin-1, or UTF-16.
struct Characters {
    std::string bytes;
    bool wide = false;

    std::size_t size() const { return wide ? bytes.size() / 2 : bytes.size(); }
    char16_t operator[](std::size_t index) const;
};

/// Any value may be passed to any function. What cannot be read gives 0, or nothing.
class Heap {
public:
    Heap(Memory& memory, const Layout& layout) : memory_(memory), layout_(layout) {}

    Memory& memory() const { return memory_; }
    const Layout& layout() const { return layout_; }

    template <typename T = Value>
    T field(Value object, Address offset) const {
        return memory_.get<T>(object - 1 + offset).value_or(T{});
    }
    /// Of an array of values that V8 keeps for itself.
    Value element(Value array, std::int64_t index) const;
    std::int64_t length(Value array) const { return small_integer(field(array, 8)); }
    /// The contents of an array of bytes, whose data begin at `data`.
    std::string bytes(Value array, Address data = 16) const;

    /// Negative unless the value is an object.
    int type_of(Value value) const;
    bool is(Value value, int type) const { return type >= 0 && type_of(value) == type; }
    bool is_string(Value value) const;
    bool is_function(Value value) const;
    bool is_context(Value value) const;

    std::optional<Characters> characters(Value string, std::size_t limit) const;
    /// A short string in UTF-8, or a symbol's description.
    std::string text(Value name) const;

    /// An object's own data properties.
    std::vector<Named> properties(Value object) const;
    /// The first items of a JavaScript array.
    std::vector<Value> items(Value array) const;

private:
    bool is_between(Value value, int first, int last) const;
    bool append(Value string, std::size_t from, std::size_t count, Characters& to,
                int& budget) const;

    Memory& memory_;
    const Layout& layout_;
};

}  // namespace faultrun::stacks::node
