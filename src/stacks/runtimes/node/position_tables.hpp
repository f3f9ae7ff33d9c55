// Decodes the tables that lead from an instruction back to the source.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace faultrun::stacks::node {

struct SourcePosition {
    std::uint64_t bits = 0;

    /// In characters from the script's start, or -1.
    int offset() const {
        return (bits & 1) != 0 ? -1 : static_cast<int>((bits >> 1) & 0x3fffffff) - 1;
    }
    /// Which inlined call it is in, or -1.
    int inlining() const { return static_cast<int>((bits >> 31) & 0xffff) - 1; }
};

/// The last position that a table gives at or before an offset in bytecode or machine code.
SourcePosition position_at(std::string_view table, std::int64_t code_offset);

/// The offset of the bytecode from which Sparkplug made the instruction at `code_offset`. `sizes`
/// is Layout::bytecode_sizes.
std::optional<std::int64_t> bytecode_offset_at(std::string_view table, std::int64_t code_offset,
                                               std::string_view bytecode,
                                               std::span<const std::uint8_t> sizes);

/// A frame of the interpreter's that optimised code stands for.
struct TranslatedFrame {
    std::int64_t bytecode_offset = 0;
    /// Which of the code's literals is the function.
    std::int64_t literal = 0;
};

/// The frames that V8 would make to leave optimised code, outermost first, by the program at
/// `start`. Empty if that cannot be read.
std::vector<TranslatedFrame> translated_frames(std::string_view programs, std::size_t start,
                                               std::string_view operand_counts);

}  // namespace faultrun::stacks::node
