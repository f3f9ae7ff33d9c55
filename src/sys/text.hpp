// Small operations on text that may be any bytes at all.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace faultrun::sys {

inline constexpr std::size_t npos = std::string_view::npos;

struct Character {
    char32_t code;
    std::size_t length;  ///< In bytes.
    bool valid;          ///< If not, it is one stray byte.
};

/// Decodes UTF-8. `text` must not be empty.
Character first_character(std::string_view text);

/// ASCII letters in lower case.
std::string lower(std::string_view text);

/// Without ASCII white space at either end.
std::string_view trim(std::string_view text);

/// The non-empty pieces between separators.
std::vector<std::string_view> split(std::string_view text, char separator);

/// Safe for one line of a terminal: control characters and invalid UTF-8 become \xNN.
std::string printable(std::string_view text);

/// The same, but line breaks stay.
std::string printable_lines(std::string_view text);

/// With each `from`, which must not be empty, replaced by `to`.
std::string replaced(std::string_view text, std::string_view from, std::string_view to);

/// "1 run", "2 runs".
std::string counted(std::size_t count, std::string_view noun);

/// Quoted, where that is needed, so that a shell reads it back as one word.
std::string shell_quote(std::string_view word);

/// As exec takes them. The pointers lead into `strings`.
std::vector<char*> c_strings(const std::vector<std::string>& strings);

/// How many insertions, deletions, changes and swaps of neighbours turn `a` into `b`.
std::size_t edit_distance(std::string_view a, std::string_view b);

}  // namespace faultrun::sys
