// Decodes a code object's co_linetable.
#pragma once

#include <cstdint>
#include <string_view>

namespace faultrun::stacks {

/// The line of the instruction with this index, counted in code units, in Python 3.`minor`. It is
/// 0 if the instruction has no line or the table is damaged.
int python_line(int minor, std::string_view table, int first_line, std::int64_t instruction);

}  // namespace faultrun::stacks
