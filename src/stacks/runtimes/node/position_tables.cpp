#include "stacks/runtimes/node/position_tables.hpp"

#include <array>

namespace faultrun::stacks::node {
namespace {

/// Seven bits to a byte, the lowest first.
std::uint64_t take_unsigned(std::string_view& table) {
    std::uint64_t number = 0;
    for (int shift = 0; !table.empty() && shift < 64; shift += 7) {
        const auto byte = static_cast<std::uint8_t>(table.front());
        table.remove_prefix(1);
        number |= std::uint64_t{byte & 0x7fU} << shift;
        if (byte < 0x80) break;
    }
    return number;
}

std::int64_t with_sign(std::uint64_t operand) {
    const auto size = static_cast<std::int64_t>(operand >> 1);
    return (operand & 1) != 0 ? -size : size;
}

struct Operation {
    std::size_t code = 0;
    std::array<std::uint64_t, 3> operands{};
};

Operation take_operation(std::string_view& program, std::string_view operand_counts) {
    Operation operation{static_cast<std::uint8_t>(program.front())};
    program.remove_prefix(1);
    // The last opcode repeats operations of an earlier program. Higher ones include their count.
    if (operation.code >= operand_counts.size())
        return {operand_counts.size() - 1, {operation.code - operand_counts.size()}};
    const auto count = static_cast<std::size_t>(operand_counts[operation.code] - '0');
    for (std::size_t i = 0; i < count; ++i) {
        const std::uint64_t operand = take_unsigned(program);
        if (i < operation.operands.size()) operation.operands[i] = operand;
    }
    return operation;
}

}  // namespace

SourcePosition position_at(std::string_view table, std::int64_t code_offset) {
    SourcePosition position;
    // The code on the way into a function has the offset -1.
    std::int64_t reached = -1;
    while (!table.empty()) {
        // Both steps have their sign in the lowest bit. That of the first only marks a statement.
        reached += static_cast<std::uint32_t>(take_unsigned(table) >> 1);
        if (reached > code_offset) break;
        const std::uint64_t step = take_unsigned(table);
        position.bits += (step & 1) != 0 ? ~(step >> 1) : step >> 1;
    }
    return position;
}

std::optional<std::int64_t> bytecode_offset_at(std::string_view table, std::int64_t code_offset,
                                               std::string_view bytecode,
                                               std::span<const std::uint8_t> sizes) {
    // The table has the size of the prologue, and then that of each bytecode's machine code.
    std::int64_t reached = static_cast<std::uint32_t>(take_unsigned(table));
    if (code_offset < reached) return -1;
    const std::size_t kinds = sizes.size() / 3;
    for (std::size_t at = 0; at < bytecode.size() && !table.empty();) {
        reached += static_cast<std::uint32_t>(take_unsigned(table));
        if (code_offset < reached) return at;
        // The first four bytecodes are prefixes that widen the next one's operands.
        std::size_t kind = static_cast<std::uint8_t>(bytecode[at]);
        std::size_t scale = 0;
        if (kind < 4 && ++at < bytecode.size()) {
            scale = 1 + kind % 2;
            kind = static_cast<std::uint8_t>(bytecode[at]);
        }
        if (kind >= kinds) break;
        at += sizes[scale * kinds + kind];
    }
    return std::nullopt;
}

std::vector<TranslatedFrame> translated_frames(std::string_view programs, std::size_t start,
                                               std::string_view operand_counts) {
    // The first opcodes begin a frame of JavaScript: two the interpreter's, and two a builtin's.
    constexpr std::size_t interpreted_opcodes = 2;
    constexpr std::size_t javascript_opcodes = 4;
    if (start >= programs.size()) return {};
    std::string_view program = programs.substr(start);
    const auto [distance, all_frames, javascript_frames] =
        take_operation(program, operand_counts).operands;
    if (distance > start) return {};
    // The two are read in step, since an operation is repeated from the same place in the earlier.
    std::string_view earlier = programs.substr(start - distance);
    take_operation(earlier, operand_counts);

    std::vector<TranslatedFrame> frames;
    std::uint64_t repeats = 0;
    for (std::int64_t left = with_sign(javascript_frames); left > 0;) {
        Operation operation;
        if (repeats == 0) {
            if (program.empty()) return {};
            operation = take_operation(program, operand_counts);
            if (operation.code == operand_counts.size() - 1) {
                repeats = operation.operands[0];
                continue;
            }
            if (!earlier.empty()) take_operation(earlier, operand_counts);
        } else {
            if (earlier.empty()) return {};
            operation = take_operation(earlier, operand_counts);
            --repeats;
        }
        if (operation.code < javascript_opcodes) --left;
        if (operation.code < interpreted_opcodes)
            frames.push_back({with_sign(operation.operands[0]), with_sign(operation.operands[1])});
    }
    return frames;
}

}  // namespace faultrun::stacks::node
