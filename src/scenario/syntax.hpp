// The ways in which YAML surprises people, told in their terms rather than the parser's.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "scenario/problems.hpp"
#include "scenario/tree.hpp"

namespace faultrun::scenario {

/// Stops at what yaml-cpp must not be given. `text` starts at `offset` in the source.
void check_characters(std::string_view text, std::size_t offset, Problems& problems);

/// Reports a scalar that yaml-cpp took, but that cannot be what its author meant.
void check_scalar(const Node& node, Problems& problems);

/// yaml-cpp said `message` at `offset`, inside the collection that starts at `open`.
Problem explain_syntax_error(std::string_view source, std::size_t offset, std::size_t open,
                             const std::string& message);

/// Where a value starts, past its anchor and its tag.
std::size_t skip_properties(std::string_view source, std::size_t offset);

/// JSON spells a character above U+FFFF as two \u escapes, which yaml-cpp refuses: this joins them.
/// Text that is not JSON comes back as it is.
std::string join_surrogate_escapes(std::string text);

Problem second_document(std::string_view source, std::size_t offset);
Problem too_deep(std::size_t offset);
Problem false_space(std::size_t offset);
Problem curly_quote(std::size_t offset);

}  // namespace faultrun::scenario
