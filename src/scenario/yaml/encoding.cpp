#include "scenario/yaml/encoding.hpp"

#include <algorithm>
#include <array>

#include "sys/text.hpp"

namespace faultrun::scenario {

namespace {

using namespace std::string_view_literals;

struct Range {
    char32_t first;
    char32_t last;
    std::size_t width;
};

// wcwidth(3) would do, but it depends on the locale, which a library must not set.
constexpr std::array<Range, 13> widths{{
    {0x0300, 0x036f, 0},
    {0x1100, 0x115f, 2},
    {0x200b, 0x200f, 0},
    {0x2e80, 0xa4cf, 2},
    {0xac00, 0xd7a3, 2},
    {0xf900, 0xfaff, 2},
    {0xfe00, 0xfe0f, 0},
    {0xfe30, 0xfe6f, 2},
    {0xfeff, 0xfeff, 0},
    {0xff00, 0xff60, 2},
    {0xffe0, 0xffe6, 2},
    {0x1f300, 0x1faff, 2},
    {0x20000, 0x3fffd, 2},
}};

// What is malformed comes out as invalid UTF-8, which the reader then points at.
std::string from_wide(std::string_view bytes, std::size_t unit, bool big_endian) {
    const auto unit_at = [&](std::size_t at) {
        char32_t code = 0;
        for (std::size_t i = 0; i < unit; ++i) {
            const std::size_t index = at + (big_endian ? i : unit - 1 - i);
            code = code << 8 | static_cast<unsigned char>(bytes[index]);
        }
        return code;
    };
    std::string text;
    for (std::size_t at = 0; at + unit <= bytes.size(); at += unit) {
        char32_t code = unit_at(at);
        if (code >> 10 == 0x36 && at + 2 * unit <= bytes.size() &&
            unit_at(at + unit) >> 10 == 0x37) {
            at += unit;
            code = 0x10000 + ((code & 0x3ff) << 10 | (unit_at(at) & 0x3ff));
        }
        append_utf8(text, std::min<char32_t>(code, 0x110000));
    }
    if (bytes.size() % unit != 0) text += '\xff';
    return text;
}

// Without a byte order mark, the zero bytes of the first character tell: it is ASCII in practice.
std::string to_utf8(std::string_view bytes) {
    if (bytes.size() < 2) return std::string(bytes);
    const bool little = bytes.starts_with("\xff\xfe") || (bytes[0] != 0 && bytes[1] == 0);
    if (little) return from_wide(bytes, bytes.substr(2, 2) == "\0\0"sv ? 4 : 2, false);
    if (bytes.starts_with("\0\0"sv)) return from_wide(bytes, 4, true);
    if (bytes.starts_with("\xfe\xff") || bytes[0] == 0) return from_wide(bytes, 2, true);
    return std::string(bytes);
}

}  // namespace

void append_utf8(std::string& text, char32_t code) {
    if (code < 0x80) {
        text += static_cast<char>(code);
        return;
    }
    const int tail = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    text += static_cast<char>(0xff80U >> tail | code >> 6 * tail);
    for (int i = tail - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> 6 * i & 0x3f));
}

std::size_t find_invalid_utf8(std::string_view text) {
    for (std::size_t at = 0; at < text.size();) {
        const sys::Character character = sys::first_character(text.substr(at));
        if (!character.valid) return at;
        at += character.length;
    }
    return std::string_view::npos;
}

std::size_t count_characters(std::string_view text) {
    std::size_t count = 0;
    for (; !text.empty(); ++count) text.remove_prefix(sys::first_character(text).length);
    return count;
}

std::size_t skip_characters(std::string_view text, std::size_t count) {
    std::size_t at = 0;
    for (; count > 0 && at < text.size(); --count)
        at += sys::first_character(text.substr(at)).length;
    return at;
}

std::size_t display_width(std::string_view text) {
    std::size_t width = 0;
    while (!text.empty()) {
        const sys::Character character = sys::first_character(text);
        const auto* range = std::find_if(widths.begin(), widths.end(), [&](const Range& r) {
            return character.code >= r.first && character.code <= r.last;
        });
        width += range == widths.end() ? 1 : range->width;
        text.remove_prefix(character.length);
    }
    return width;
}

bool starts_with_curly_quote(std::string_view text) {
    const char32_t code = text.empty() ? 0 : sys::first_character(text).code;
    return code >= 0x2018 && code <= 0x201f;
}

std::string normalise_text(std::string_view bytes) {
    const std::string utf8 = to_utf8(bytes);
    std::string_view rest = utf8;
    constexpr std::string_view mark = "\ufeff";
    while (rest.starts_with(mark)) rest.remove_prefix(mark.size());
    std::string text;
    for (std::size_t i = 0; i < rest.size(); ++i) {
        if (rest[i] != '\r') {
            text += rest[i];
        } else if (rest.substr(i + 1, 1) != "\n") {
            text += '\n';
        }
    }
    return text;
}

}  // namespace faultrun::scenario
