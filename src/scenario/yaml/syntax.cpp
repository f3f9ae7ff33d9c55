#include "scenario/yaml/syntax.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "scenario/read/limits.hpp"
#include "scenario/yaml/encoding.hpp"
#include "sys/text.hpp"

namespace faultrun::scenario {

namespace {

using sys::npos;
constexpr const char* use_quotes = "put the whole value in single quotes";

std::size_t line_start(std::string_view source, std::size_t offset) {
    return source.substr(0, offset).rfind('\n') + 1;
}

std::string_view line_from(std::string_view source, std::size_t start) {
    return source.substr(start, source.find('\n', start) - start);
}

bool is_closed(std::string_view quoted) {
    const char mark = quoted[0];
    for (std::size_t i = 1; i < quoted.size(); ++i) {
        if (mark == '"' ? quoted[i] == '\\' : quoted.substr(i, 2) == "''") {
            ++i;
        } else if (quoted[i] == mark) {
            return true;
        }
    }
    return false;
}

Problem unclosed_quote(std::size_t offset) {
    return {offset, "this quote is never closed", "add the closing quote"};
}

Problem false_comment(std::size_t offset) {
    return {offset, "'//' does not start a comment", "use '#'"};
}

// Characters that look like the right ones. They explain whatever the parser made of the line.
std::optional<Problem> find_lookalike(std::string_view source, std::size_t start) {
    const std::string_view line = line_from(source, start);
    const std::size_t indent = line.find_first_not_of(" \t");
    if (const auto tab = line.substr(0, indent).find('\t'); tab != npos && indent != npos) {
        return Problem{start + tab, "a tab is used as indentation", "YAML indents with spaces"};
    }
    if (const auto space = line.find(no_break_space); space != npos) {
        return false_space(start + space);
    }
    for (std::size_t i = 0; i < line.size(); ++i) {
        if (starts_with_curly_quote(line.substr(i))) return curly_quote(start + i);
    }
    return std::nullopt;
}

// A quote that is left open runs on to the next one, and the parser trips lines later.
std::optional<std::size_t> find_open_quote(std::string_view source, std::size_t end) {
    for (std::size_t start = 0; start < end;) {
        const std::string_view line = line_from(source, start);
        const std::size_t colon = line.find(": ");
        const std::size_t value = colon == npos ? npos : line.find_first_not_of(' ', colon + 1);
        if (value != npos && (line[value] == '"' || line[value] == '\'') &&
            !sys::trim(line).starts_with('#') && !is_closed(line.substr(value))) {
            return start + value;
        }
        start += line.size() + 1;
    }
    return std::nullopt;
}

Problem explain_flow(std::string_view source, std::size_t offset, std::size_t bracket) {
    const std::size_t start = line_start(source, offset);
    const std::string_view before = source.substr(start, offset - start);
    const std::string_view rest = line_from(source, offset);
    if (before.ends_with('$') && rest.starts_with('{')) {
        const std::string reference = "$" + std::string(rest.substr(0, rest.find('}') + 1));
        return {offset - 1, "inside [ ] or { }, a value with ${...} needs quotes",
                fmt::format("put the whole item in quotes, as in {}", quote(reference))};
    }
    if (rest.starts_with(',')) {
        return {source.find_last_not_of(" \t\n", offset - 1), "this item is empty",
                "remove it, or write '' for empty text"};
    }
    const bool is_list = source.substr(bracket, 1) == "[";
    if (source.find(is_list ? ']' : '}', offset) > offset + rest.size()) {
        return {bracket, "this bracket is never closed", is_list ? "add ']'" : "add '}'"};
    }
    return {offset, "a comma or the closing bracket should come here",
            "an item that holds any of , [ ] { } needs quotes"};
}

Problem explain_colon(std::string_view source, std::size_t offset) {
    const std::size_t start = line_start(source, offset);
    const std::string_view before = source.substr(start, offset - start);
    if (before.find(": ") != npos) {
        return {offset, "YAML reads this ': ' as the end of a key", use_quotes};
    }
    // A colon with no real space after it makes no key, and the parser trips on the next one.
    if (const auto colon = source.substr(0, offset).rfind(":\u00a0"); colon != npos) {
        return false_space(colon + 1);
    }
    return {start + std::min(before.find_first_not_of(' '), before.size()),
            "this key does not fit under the line above",
            "line it up with its neighbours, and check that the line above has 'key: '"};
}

// Where a value starts, past its anchor and its tag.
std::size_t skip_properties(std::string_view source, std::size_t offset) {
    while (offset < source.size() && (source[offset] == '&' || source[offset] == '!')) {
        offset = source.find_first_not_of(" \t\n", source.find_first_of(" \t\n,]}", offset));
    }
    return std::min(offset, source.size());
}

}  // namespace

void check_characters(std::string_view text, std::size_t offset, Problems& problems) {
    // The parser scans a whole run of brackets, at hundreds of bytes each, before it reports the
    // first. This count includes brackets in strings, hence the wide margin.
    constexpr std::size_t most_brackets = 100 * limits::nesting;
    std::size_t brackets = 0;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const auto c = static_cast<unsigned char>(text[i]);
        if (c < 0x20 && c != '\n' && c != '\t') {
            problems.stop({offset + i, "a control character cannot be part of a scenario",
                           fmt::format("remove it, or write \\x{:02x} in double quotes", c)});
        }
        if (c == '[' || c == '{') ++brackets;
        if ((c == ']' || c == '}') && brackets > 0) --brackets;
        if (brackets > most_brackets) problems.stop(too_deep(offset + i));
    }
}

void check_scalar(const Node& node, std::size_t end, Problems& problems) {
    const std::size_t start = skip_properties(problems.source(), node.offset);
    const std::size_t stray =
        find_invalid_utf8(problems.source().substr(start, std::max(start, end) - start));
    if (stray != npos || find_invalid_utf8(node.text) != npos) {
        problems.stop({stray == npos ? start : start + stray, "this is not UTF-8 text",
                       "save the file as UTF-8"});
    }
    if (!node.quoted && node.text.starts_with("// ")) problems.stop(false_comment(start));
    if (!node.quoted && starts_with_curly_quote(node.text)) problems.stop(curly_quote(start));
}

Problem explain_syntax_error(std::string_view source, std::size_t offset,
                             const std::vector<std::size_t>& open, const std::string& message) {
    const std::size_t start = line_start(source, offset);
    const std::string_view line = sys::trim(line_from(source, start));
    if (line.starts_with("```")) {
        return {start, "a Markdown fence is not part of a scenario", "remove both ``` lines"};
    }
    if (sys::trim(source).starts_with("//")) return false_comment(source.find('/'));
    if (line.starts_with("//")) return false_comment(source.find('/', start));
    const auto says = [&](const char* words) { return message.find(words) != npos; };
    if (says("escape")) {
        return {source.rfind('\\', offset), "in double quotes, '\\' starts an escape",
                "use single quotes, or write \\\\"};
    }
    if (says("alias")) return unknown_alias(std::min(source.rfind('*', offset), offset));
    if (const auto open_quote = find_open_quote(source, offset)) return unclosed_quote(*open_quote);
    if (says("closing quote")) return unclosed_quote(source.find_last_of("'\"", offset));
    for (auto it = open.rbegin(); it != open.rend() && says("flow"); ++it) {
        const std::size_t bracket = skip_properties(source, *it);
        if (source.find_first_of("[{", bracket) == bracket)
            return explain_flow(source, offset, bracket);
    }
    if (auto problem = find_lookalike(source, start)) return *problem;
    if (says("trailing")) return {offset, "text follows a closing quote or bracket", use_quotes};
    if (sys::trim(source.substr(start, offset - start)).empty() && start > 0) {
        if (open.empty() || offset - start < open.front() - line_start(source, open.front()))
            return second_document(source, offset);
        if (!says("multiline plain key")) {
            return {offset, "this line does not fit the lines above",
                    "line it up with the keys or the dashes that it belongs to"};
        }
    }
    if (says("multiline plain key")) {
        const std::size_t colon = source.find(':', source.find('\n', offset));
        return explain_colon(source, colon == npos ? offset : colon);
    }
    if (source.substr(offset, 1) == ":") return explain_colon(source, offset);
    return {offset, "this is not valid YAML: " + message, "if it is text, put it in single quotes"};
}

Problem unknown_alias(std::size_t offset) {
    return {offset, "YAML reads a leading '*' as an alias, and has no such anchor",
            "if it is a glob, put it in quotes"};
}

Problem second_document(std::string_view source, std::size_t offset) {
    if (source.substr(offset).starts_with("---")) {
        return {offset, "a second YAML document starts here",
                "a file holds one scenario: split it, or use 'matrix'"};
    }
    return {offset, "this comes after the end of the scenario",
            "line it up with the first key, or move it to a file of its own"};
}

Problem too_deep(std::size_t offset) {
    return {offset, fmt::format("lists and mappings nest more than {} deep", limits::nesting)};
}

Problem false_space(std::size_t offset) {
    return {offset, "this is a no-break space", "type a plain space"};
}

Problem curly_quote(std::size_t offset) {
    return {offset, "a curly quote does not quote anything",
            "type a straight ' or \", or keep it by putting straight quotes around the text"};
}

}  // namespace faultrun::scenario
