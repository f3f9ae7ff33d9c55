// An ELF symbol table, by address and by name.
#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stacks/native/elf_file.hpp"

namespace faultrun::stacks {

/// Points into the file, which must outlive it.
class Symbols {
public:
    /// The file's full table, or else its exports.
    explicit Symbols(const ElfFile& file);

    struct Found {
        std::string_view name;  ///< Mangled.
        Address start = 0;
    };
    /// The function that holds `address`, or no name. After a few calls it builds an
    /// index, which libdwfl's own search never does.
    Found function_at(Address address);

    /// Reads the whole table.
    std::optional<Address> address_of(std::string_view name) const;
    std::vector<Found> starting_with(std::string_view prefix) const;

    struct Variable {
        Address address = 0;
        Address size = 0;
    };
    using Variables = std::map<std::string, Variable, std::less<>>;
    /// Those whose names start with one of the prefixes. Reads the whole table once.
    Variables variables(std::initializer_list<std::string_view> prefixes) const;

private:
    struct Function {
        Address start;
        const Elf64_Sym* symbol;
    };

    /// Sorted by their start. Given an address, only those that may hold it.
    std::vector<Function> functions(std::optional<Address> around) const;
    std::string_view name_of(const Elf64_Sym& symbol) const;

    std::span<const Elf64_Sym> table_;
    std::string_view names_;
    std::optional<std::vector<Function>> index_;
    int searches_ = 0;
};

/// Symbols' names as their authors wrote them.
enum class Mangling { none, cpp, rust };

struct Demangled {
    std::string name;
    Mangling mangling = Mangling::none;
};

/// Leaves out what changes from build to build or gets in a glob's way: parameters, return types,
/// Rust's hashes, and the suffixes of a compiler's copies such as ".cold" and ".isra.0".
Demangled demangle(std::string_view symbol);

}  // namespace faultrun::stacks
