// Where V8 and Node keep things. Most of it they publish, in symbols named v8dbg_* and nodedbg_*.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "stacks/native/symbols.hpp"

namespace faultrun::stacks::node {

inline constexpr const char* supported_versions = "18 to 24";

/// Offsets are in bytes from an object's start. A number that is -1 matches no object.
struct Layout {
    struct {
        int first_non_string, symbol, first_context, last_context, first_function, last_function,
            bound_function, first_object, array, promise, reaction, capability, async_function,
            async_generator, generator_request, shared_info, scope_info, script, debug_info,
            bytecode, interpreter_data, code, instructions;
        std::array<int, 3> byte_arrays;
        /// What stands for a function that has not run yet has four consecutive types.
        int first_uncompiled;
    } type{};
    struct {
        Address shared, context;
    } function{};
    struct {
        Address name, script;
        /// From V8 13 on, a function's range in the source comes before its variables.
        Address scope_variables;
    } shared{};
    struct {
        Address data, positions;
    } bytecode{};
    struct {
        Address deoptimization, positions, size, start;
        /// Absent if the object holds its instructions itself, and then `start` is where they are.
        std::optional<Address> instructions;
        int literals_index, inlinings_index;
        /// Where a table of safepoints has its length.
        Address safepoint_count;
    } code{};
    struct Maglev {
        int code_kind = 0;
        /// A digit for each opcode of the programs that describe its frames.
        std::string_view operand_counts;
    };
    std::optional<Maglev> maglev;
    int dictionary_start = 0;
    /// The size of each bytecode, plain, wide and extra wide. Empty if the symbol was stripped.
    std::vector<std::uint8_t> bytecode_sizes;

    /// Of Node's own C++ objects. Absent until Node has started.
    struct Wraps {
        Address object, requests, request_link, handles, handle_link;
    };
    std::optional<Wraps> wraps;
};

/// The symbols that a Layout is read from.
class LayoutSymbols {
public:
    explicit LayoutSymbols(const Symbols& symbols);

    /// Whether the module holds Node's V8.
    static bool are_in(const Symbols& symbols);

    /// Such as "11.3".
    std::string v8_version(Memory& memory, Address bias) const;
    /// Nothing for a version or a build that is not supported.
    std::optional<Layout> read(Memory& memory, Address bias) const;

private:
    std::optional<int> value(std::string_view name, Memory& memory, Address bias) const;

    Symbols::Variables variables_;
};

}  // namespace faultrun::stacks::node
