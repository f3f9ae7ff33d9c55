// Source positions and inlined calls, from DWARF.
#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "stacks/native/elf_file.hpp"

namespace faultrun::stacks {

struct SourceCall {
    /// Mangled, where the compiler recorded that form.
    std::string name;
    std::string file;
    int line = 0;
};

/// Points into the file, which must outlive it. Knows nothing if the file has no usable DWARF.
class DebugInfo {
public:
    explicit DebugInfo(const ElfFile& file);

    /// The calls inlined at `address`, innermost first, then the function that holds them. Empty
    /// if the address is not described.
    std::vector<SourceCall> calls_at(Address address);

    /// The unwind table in .debug_frame, or null.
    Dwarf_CFI* cfi() const { return dwarf_getcfi(dwarf_.get()); }

    /// A stretch of code, and the unit or function that it belongs to.
    struct Range {
        Address start;
        Address end;
        Dwarf_Die die;
    };

private:
    const std::vector<Range>& units();
    const std::vector<Range>& functions(Dwarf_Die unit);

    std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_{nullptr, dwarf_end};
    std::optional<std::vector<Range>> units_;
    std::unordered_map<Dwarf_CU*, std::vector<Range>> functions_;
};

}  // namespace faultrun::stacks
