// The values of YAML's quoted and block scalars, from text that the parser has found to be valid.
// libfyaml 0.7.12 gets some wrong: a run of '' quotes, `\ ` at a line's end, and a folded block
// with a blank line before an indented one.

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>

#include "scenario/yaml/encoding.hpp"
#include "scenario/yaml/yaml_events.hpp"
#include "sys/text.hpp"

namespace faultrun::scenario {

namespace {

using sys::npos;

std::string_view take(std::string_view& rest, std::size_t count) {
    const std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(taken.size());
    return taken;
}

char32_t take_hex(std::string_view& rest, std::size_t count) {
    const std::string_view digits = take(rest, count);
    std::uint32_t code = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), code, 16);
    return code;
}

// What follows a backslash.
char32_t take_escape(std::string_view& rest) {
    constexpr std::string_view letters = "0abtnvfreN_LP";
    constexpr std::u32string_view meanings(U"\0\a\b\t\n\v\f\r\x1b\x85\xa0\u2028\u2029",
                                           letters.size());
    const char letter = take(rest, 1).front();
    if (const auto known = letters.find(letter); known != npos) return meanings[known];
    if (letter == 'x' || letter == 'U') return take_hex(rest, letter == 'x' ? 2 : 8);
    if (letter != 'u') return static_cast<unsigned char>(letter);
    const char32_t code = take_hex(rest, 4);
    // JSON spells a character above U+FFFF as two surrogates.
    if (code >> 10 != 0x36 || !rest.starts_with("\\u")) return code;
    rest.remove_prefix(2);
    return 0x10000 + ((code & 0x3ff) << 10 | (take_hex(rest, 4) & 0x3ff));
}

}  // namespace

std::string quoted_text(std::string_view body, char quote) {
    const auto take_space = [&] { return take(body, body.find_first_not_of(" \t\n")); };
    std::string text;
    while (!body.empty()) {
        if (const std::string_view space = take_space(); !space.empty()) {
            const auto breaks = static_cast<std::size_t>(std::ranges::count(space, '\n'));
            text += breaks == 0   ? std::string(space)
                    : breaks == 1 ? " "
                                  : std::string(breaks - 1, '\n');
        } else if (quote == '"' && body.size() > 1 && body.front() == '\\') {
            body.remove_prefix(1);
            if (body.front() == '\n') {
                text.append(static_cast<std::size_t>(std::ranges::count(take_space(), '\n') - 1),
                            '\n');
            } else {
                append_utf8(text, take_escape(body));
            }
        } else {
            text += take(body, body.front() == quote ? 2 : 1).front();
        }
    }
    return text;
}

std::string block_text(std::string_view rest, std::size_t parent_indent) {
    const std::string_view header = rest.substr(0, rest.find_first_not_of("|>+-123456789"));
    take(rest, rest.find('\n'));
    take(rest, 1);
    std::optional<std::size_t> indent;
    if (const auto digit = header.find_first_of("123456789"); digit != npos)
        indent = parent_indent + static_cast<std::size_t>(header[digit] - '0');

    std::string text;
    std::size_t breaks = 0;  // Since the last line with text.
    bool last_folds = false;
    while (!rest.empty()) {
        std::string_view line = take(rest, rest.find('\n'));
        const std::size_t spaces = line.find_first_not_of(' ');
        if (spaces != npos && spaces < indent.value_or(parent_indent + 1)) break;
        if (spaces != npos && !indent) indent = spaces;
        take(line, indent.value_or(npos));
        if (!line.empty()) {
            const bool folds = header.starts_with('>') && line[0] != ' ' && line[0] != '\t';
            if (folds && last_folds && --breaks == 0) text += ' ';
            text.append(breaks, '\n').append(line);
            breaks = 0;
            last_folds = folds;
        }
        breaks += take(rest, 1).size();
    }
    if (header.find('+') != npos) return text.append(breaks, '\n');
    return header.find('-') != npos || text.empty() || breaks == 0 ? text : text + '\n';
}

}  // namespace faultrun::scenario
