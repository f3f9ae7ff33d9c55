// Decodes a code object's co_linetable.

#include <limits>

#include "stacks/runtimes/python_layout.hpp"

namespace faultrun::stacks {
namespace {

/// Pairs of bytes: how many bytes of code, and how far the line moves.
std::int64_t line_in_3_10(std::string_view table, std::int64_t line, std::int64_t instruction) {
    constexpr int no_line = -128;
    std::int64_t end = 0;
    for (; table.size() >= 2; table.remove_prefix(2)) {
        end += static_cast<std::uint8_t>(table[0]);
        const auto step = static_cast<std::int8_t>(table[1]);
        if (step != no_line) line += step;
        if (instruction * 2 < end) return step == no_line ? 0 : line;
    }
    return 0;
}

/// Six bits a byte, lowest first, with bit 6 for "more". The lowest bit of all is the sign.
std::int64_t signed_varint(std::string_view bytes) {
    std::int64_t value = 0;
    for (std::size_t i = 0; i < bytes.size() && i < 6; ++i) {
        value |= static_cast<std::int64_t>(bytes[i] & 0x3f) << (6 * i);
        if ((bytes[i] & 0x40) == 0) break;
    }
    return (value & 1) != 0 ? -(value >> 1) : value >> 1;
}

/// Only an entry's first byte has bit 7 set. It holds the form and the number of code units.
std::int64_t line_since_3_11(std::string_view table, std::int64_t line, std::int64_t instruction) {
    enum Form { same_line = 10, no_columns = 13, long_form = 14, no_line = 15 };
    std::int64_t end = 0;
    for (std::size_t i = 0; i < table.size(); ++i) {
        if ((table[i] & 0x80) == 0) continue;
        const int form = (table[i] >> 3) & 0xf;
        if (form == no_columns || form == long_form) {
            line += signed_varint(table.substr(i + 1));
        } else if (form > same_line && form < no_columns) {
            line += form - same_line;
        }
        end += (table[i] & 7) + 1;
        if (instruction < end) return form == no_line ? 0 : line;
    }
    return 0;
}

}  // namespace

int python_line(int minor, std::string_view table, int first_line, std::int64_t instruction) {
    if (instruction < 0) return first_line;
    const auto line = minor == 10 ? line_in_3_10(table, first_line, instruction)
                                  : line_since_3_11(table, first_line, instruction);
    return line > 0 && line <= std::numeric_limits<int>::max() ? static_cast<int>(line) : 0;
}

std::int64_t python_code_units(std::string_view table) {
    std::int64_t units = 0;
    for (const char byte : table) {
        if ((byte & 0x80) != 0) units += (byte & 7) + 1;
    }
    return units;
}

}  // namespace faultrun::stacks
