// Which module is loaded where in a process.
#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "stacks/memory.hpp"
#include "stacks/native/machine.hpp"
#include "stacks/native/module.hpp"
#include "sys/maps.hpp"

namespace faultrun::stacks {

struct Mapping : sys::Region {
    /// On the mapping of a file's first page, once it was needed: the module, and the bytes that
    /// the page held then.
    std::shared_ptr<Module> module;
    std::string head;
};

/// A process's mappings in order, as last read.
using AddressSpace = std::vector<Mapping>;

/// Modules by the identity of their files, shared between processes.
using ModuleCache = std::unordered_map<std::string, std::shared_ptr<Module>>;

struct Loaded {
    /// Null for code that comes from no ELF file, such as a JIT compiler's.
    std::shared_ptr<Module> module;
    /// What the loader added to the module's addresses.
    Address bias = 0;
};

/// A process during one stop. Reading its maps costs more than the rest of an unwind, so they are
/// read again only on signs of dlopen or dlclose, and once at most.
class ProcessView {
public:
    ProcessView(pid_t tid, Memory& memory, AddressSpace& space, ModuleCache& modules)
        : tid_(tid), memory_(memory), space_(space), modules_(modules) {}

    /// Nothing if `address` is not executable. Throws if the maps cannot be read.
    std::optional<Loaded> code_at(Address address);

    /// The modules that have the name of a runtime's executable or library.
    std::vector<Loaded> named_like_runtimes();

private:
    void refresh();
    std::optional<Loaded> look_up(Address address);
    Loaded load(std::size_t first);
    std::shared_ptr<Module> open_file(const Mapping& first);
    std::shared_ptr<Module> copy_from_memory(std::size_t first);

    pid_t tid_;
    Memory& memory_;
    AddressSpace& space_;
    ModuleCache& modules_;
    bool fresh_ = false;
    /// The first pages that were found unchanged in this stop.
    std::vector<Address> checked_;
};

struct NativeCall {
    /// Inside the instruction that is under way. For a caller, the next one may be on another line
    /// or, after a call that never returns, in another function.
    Address address = 0;
    Loaded in;
    machine::Registers registers{};
    bool has_unwind_table = false;
};

struct NativeWalk {
    std::vector<NativeCall> calls;
    /// Empty if the walk reached the thread's first function.
    std::string note;
    /// How many of the calls the first release found, if not all.
    std::optional<std::size_t> released_calls;
};

/// Follows a thread's return addresses.
NativeWalk walk_native(const machine::Thread& thread, ProcessView& process, Memory& memory,
                       std::size_t max_depth);

}  // namespace faultrun::stacks
