// An executable, a library or a file of debugging information, opened with libelf.
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "stacks/memory.hpp"

namespace faultrun::stacks {

/// Holds a mapping of the file and no descriptor.
class ElfFile {
public:
    /// Null unless `path` is a regular 64-bit ELF file.
    static std::unique_ptr<ElfFile> open(const std::string& path);
    /// The same for a copy of a file's bytes, which may stop short of the section headers.
    static std::unique_ptr<ElfFile> from_image(std::string image);

    Elf* get() const { return elf_.get(); }
    std::string_view bytes() const;

    /// Whether the file was rewritten in place. Touching it could then raise SIGBUS.
    bool changed() const;

    Elf_Scn* section(std::string_view name) const;
    std::optional<GElf_Phdr> segment(GElf_Word type) const;

    /// The size of the compressed sections, which libdw inflates all at once.
    std::uint64_t compressed_size() const;

    /// The separate debugging information that is installed for this file, by build id or by
    /// .gnu_debuglink. Only the local disk is searched, never a debuginfod server.
    std::unique_ptr<ElfFile> find_debug_file(const std::string& original_path) const;

private:
    std::string path_;
    struct stat status_ {};
    std::string image_;
    std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, elf_end};
};

}  // namespace faultrun::stacks
