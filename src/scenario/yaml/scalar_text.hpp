// The values of YAML's quoted and block scalars, from text that the parser has found to be valid.
// libfyaml 0.7.12 gets some wrong: a run of '' quotes, `\ ` at a line's end, and a folded block
// with a blank line before an indented one.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace faultrun::scenario {

/// `body` is what stands between the two quotes.
std::string quoted_text(std::string_view body, char quote);

/// `rest` begins at the `|` or `>`, and may go on past the block. `parent_indent` is the column of
/// the keys or dashes that it belongs to.
std::string block_text(std::string_view rest, std::size_t parent_indent);

}  // namespace faultrun::scenario
