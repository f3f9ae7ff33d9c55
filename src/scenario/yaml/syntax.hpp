// Messages for the most common mistakes in YAML syntax. The others get the parser's own words.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "scenario/read/problems.hpp"
#include "scenario/yaml/tree.hpp"

namespace faultrun::scenario {

/// Stops at what the parser must not be given. `text` starts at `offset` in the source.
void check_characters(std::string_view text, std::size_t offset, Problems& problems);

/// Reports a scalar that is valid, but that cannot be what its author meant. It ends at `end`.
void check_scalar(const Node& node, std::size_t end, Problems& problems);

/// The parser said `message` at `offset`, inside the collection that starts at `innermost`.
Problem explain_syntax_error(std::string_view source, std::size_t offset,
                             std::optional<std::size_t> innermost, const std::string& message);

Problem unknown_alias(std::size_t offset);
Problem too_deep(std::size_t offset);
Problem false_space(std::size_t offset);
Problem curly_quote(std::size_t offset);

}  // namespace faultrun::scenario
