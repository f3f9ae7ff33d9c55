// Source positions and inlined calls, from the table that Go's runtime prints its tracebacks with.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "stacks/native/debug_info.hpp"
#include "stacks/native/elf_file.hpp"

namespace faultrun::stacks {

/// The "pclntab" of Go 1.18 and later, which stripping keeps. It points into the file, which must
/// outlive it. Addresses are the file's own.
class GoLineTable {
public:
    /// Null if the file has no table in a known format.
    static std::unique_ptr<GoLineTable> find(const ElfFile& file);

    /// The calls inlined at `address`, innermost first, then the function that holds them. Empty
    /// if the address is not in Go code.
    std::vector<SourceCall> calls_at(Address address) const;

    /// How many bytes of arguments the function at `address` takes.
    std::size_t argument_size(Address address) const;

    /// The folder that held the standard library's source, with its last slash. Empty after
    /// -trimpath.
    std::string_view standard_folder() const { return standard_folder_; }

private:
    struct Function {
        std::string_view record;
        Address start = 0;
    };

    explicit GoLineTable(const ElfFile& file) : file_(file) {}
    bool open(Address header);
    void find_standard_folder();
    Function function(std::uint64_t index) const;
    std::optional<Function> function_at(Address address) const;
    std::int32_t value_at(std::uint32_t table, Address offset) const;
    std::string_view file_at(const Function& function, Address offset) const;

    const ElfFile& file_;
    bool before_1_20_ = false;
    std::uint8_t instruction_size_ = 1;
    std::uint64_t function_count_ = 0;
    std::string_view names_, units_, files_, values_, functions_;
    /// What the offsets of code and of functions' data count from.
    Address text_ = 0;
    Address function_data_ = 0;
    std::string_view standard_folder_;
};

}  // namespace faultrun::stacks
