// Interpreters and virtual machines, whose own frames the native stack does not show.
#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "model/frame.hpp"
#include "stacks/native/machine.hpp"

namespace faultrun::stacks {

class Symbols;

/// A runtime in one executable or library.
class Runtime {
public:
    virtual ~Runtime() = default;

    /// The stopped thread's frames. No frames and no note mean that it runs no such code. `bias` is
    /// what the loader added to the module's addresses.
    virtual Stack stack(Memory& memory, Address bias, const machine::Thread& thread,
                        std::size_t max_depth) const = 0;
    /// Whether a function of the module is the runtime's, and not that of a program that embeds it.
    virtual bool owns_function(std::string_view name) const = 0;
};

struct RuntimeKind {
    /// Whether a base name is one that the runtime gives its executable or its library.
    bool (*has_file_name)(std::string_view name);
    /// Null unless the module with these symbols holds the runtime.
    std::unique_ptr<Runtime> (*find)(const Symbols& symbols);
};

/// Each is defined in a file of its own.
extern const RuntimeKind cpython;
inline constexpr std::array runtime_kinds{&cpython};

}  // namespace faultrun::stacks
