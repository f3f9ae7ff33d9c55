// From the bytes that editors save to UTF-8, and counting its characters.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace faultrun::scenario {

/// UTF-8 comes back as it is, and UTF-16 and UTF-32 are converted into `storage`. A malformed
/// character becomes a byte that is not UTF-8, so that a message can point at it.
std::string_view to_utf8(std::string_view bytes, std::string& storage);

void append_utf8(std::string& text, char32_t code);

/// Where the first byte that is not UTF-8 is, or npos.
std::size_t find_invalid_utf8(std::string_view text);

std::size_t count_characters(std::string_view text);

/// The offset after `count` characters, or the size if there are fewer.
std::size_t skip_characters(std::string_view text, std::size_t count);

/// How many cells of a terminal it takes.
std::size_t display_width(std::string_view text);

/// Whether it starts with one of the typographic quotes that word processors put in.
bool starts_with_curly_quote(std::string_view text);

inline constexpr std::string_view no_break_space = "\u00a0";

/// UTF-8 with "\n" line ends and no byte order mark, from UTF-8, UTF-16 or UTF-32 with any.
std::string normalise_text(std::string_view bytes);

}  // namespace faultrun::scenario
