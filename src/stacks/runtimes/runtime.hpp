// Interpreters and virtual machines, whose own frames the native stack does not show.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "model/frame.hpp"
#include "stacks/native/machine.hpp"

namespace faultrun::stacks {

class Symbols;

/// How many waiting tasks are read at most, and how many calls of each.
inline constexpr std::size_t max_tasks = 10000;
inline constexpr std::size_t max_task_depth = 128;

/// A runtime in one executable or library.
class Runtime {
public:
    virtual ~Runtime() = default;

    /// The stopped thread's frames. No frames and no note mean that it runs no such code. `bias` is
    /// what the loader added to the module's addresses.
    virtual Stack stack(Memory& memory, Address bias, const machine::Thread& thread,
                        std::size_t max_depth) const = 0;
    /// Whether a function of the module is the runtime's, and not that of a program that embeds it.
    virtual bool owns_function(std::string_view /*name*/) const { return false; }
    /// Whether a thread can work for the runtime with none of the module's code on its stack.
    virtual bool has_threads_elsewhere() const { return false; }
    /// The frames of `caller`, if it was stopped while it handed `worker` its present work.
    virtual std::vector<Frame> handing_over(Memory& /*memory*/, Address /*bias*/,
                                            const machine::Thread& /*caller*/,
                                            const machine::Thread& /*worker*/) const {
        return {};
    }
    /// Whether the first release read this runtime's frames, so that signatures are made from them.
    virtual bool was_released(Memory& /*memory*/, Address /*bias*/) const { return false; }
    /// Whether a class that a stack trace names is the user's, if the runtime has loaded it.
    virtual std::optional<bool> is_users_class(Memory& /*memory*/, Address /*bias*/,
                                               std::string_view /*name*/) const {
        return std::nullopt;
    }
    /// Where the process's tasks or requests wait, if the thread runs an event loop for them. All
    /// of the process's threads are stopped.
    virtual std::vector<Stack> tasks(Memory& /*memory*/, Address /*bias*/,
                                     const machine::Thread& /*thread*/) const {
        return {};
    }
};

struct RuntimeKind {
    /// Whether a base name is one that the runtime gives its executable or its library.
    bool (*has_file_name)(std::string_view name);
    /// Null unless the module with these symbols holds the runtime.
    std::unique_ptr<Runtime> (*find)(const Symbols& symbols);
};

/// Each is defined in a file of its own.
extern const RuntimeKind cpython;
extern const RuntimeKind hotspot;
extern const RuntimeKind nodejs;
inline constexpr std::array runtime_kinds{&cpython, &hotspot, &nodejs};

}  // namespace faultrun::stacks
