#include "trace/core/loader.hpp"

#include <elf.h>

#include "trace/arch/registers.hpp"
#include "trace/core/proc.hpp"

namespace faultrun::trace {

Loader::Loader(pid_t tid) {
    for (const sys::Region& mapping : proc::mappings(tid)) {
        const auto name = std::string_view(mapping.path).substr(mapping.path.rfind('/') + 1);
        const bool glibc = name.starts_with("ld-linux") || name.starts_with("ld-2.");
        // Outside Alpine, musl's loader is a link to its libc.so.
        const bool musl = name.starts_with("ld-musl") || name == "libc.so";
        if (!mapping.executable || !(glibc || musl)) continue;
        start_ = mapping.start;
        end_ = mapping.end;
        if (musl) {
            // This loader is the C library too. Its work is done when the program's code begins.
            entry_ = proc::auxiliary(tid, AT_ENTRY);
            breakpoint_.apply(tid, entry_, Registers::breakpoint_instruction());
        }
        return;
    }
}

bool Loader::take_trap(pid_t tid) {
    auto registers = entry_ != 0 ? Registers::of(tid) : std::nullopt;
    if (!registers || registers->breakpoint_address() != entry_) return false;
    breakpoint_.undo(tid);
    registers->set_ip(entry_);
    registers->store(tid);
    *this = {};
    return true;
}

}  // namespace faultrun::trace
