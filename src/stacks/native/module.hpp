// All that is known of one executable or library, whichever processes have loaded it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/frame.hpp"
#include "stacks/native/cfi.hpp"
#include "stacks/native/debug_info.hpp"
#include "stacks/native/elf_file.hpp"
#include "stacks/native/go_line_table.hpp"
#include "stacks/native/symbols.hpp"
#include "stacks/runtimes/runtime.hpp"

namespace faultrun::stacks {

/// Addresses are the file's own, before relocation. Each answer is worked out when it is first
/// asked for, and kept; a reference to one lasts until the next question.
class Module {
public:
    Module(std::string path, std::unique_ptr<ElfFile> file);

    /// The address of the file's first byte.
    Address base() const { return base_; }

    const std::optional<UnwindRule>& rule_at(Address address);

    /// At least one frame, and more where calls were inlined.
    const std::vector<Frame>& frames_at(Address address);

    /// The same as the first release gave them, which did not read Go's line table.
    const std::vector<Frame>& released_frames_at(Address address);

    /// Null unless the module holds Go's runtime.
    const ElfFile* go_file() const { return go_ && readable() ? file_.get() : nullptr; }
    /// Null unless it does, and has a line table in a known format.
    const GoLineTable* go_table();

    /// Where the module keeps `environ`, if it defines that.
    std::optional<Address> environment_list() {
        if (!environ_) environ_ = readable() ? symbols().address_of("environ") : std::nullopt;
        return *environ_;
    }

    /// Null unless the module holds an interpreter or a virtual machine.
    const Runtime* runtime() const { return runtime_.get(); }

private:
    bool readable() const;
    const ElfFile& file_with(std::string_view section);
    Symbols& symbols();
    DebugInfo& debug_info();
    std::vector<Frame> look_up(Address address, bool released);
    bool is_runtime(const Demangled& function, const std::string& file, Address address) const;

    std::string path_;
    std::unique_ptr<ElfFile> file_;
    std::optional<std::unique_ptr<ElfFile>> debug_file_;
    std::unique_ptr<Dwarf_CFI, int (*)(Dwarf_CFI*)> eh_frame_;
    std::optional<Symbols> symbols_;
    std::optional<DebugInfo> debug_info_;
    std::optional<std::unique_ptr<GoLineTable>> go_table_;
    std::optional<std::optional<Address>> environ_;

    Address base_ = 0;
    bool all_runtime_;
    bool go_;
    std::optional<Address> static_libc_;
    std::unique_ptr<Runtime> runtime_;

    std::unordered_map<Address, std::optional<UnwindRule>> rules_;
    std::unordered_map<Address, std::vector<Frame>> frames_;
    std::unordered_map<Address, std::vector<Frame>> released_frames_;
};

}  // namespace faultrun::stacks
