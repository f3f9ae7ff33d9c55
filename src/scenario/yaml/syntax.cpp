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

// A character that only looks like the right one explains any error on its line.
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

// The parser stopped at `offset`, inside the collection that starts at `bracket`.
Problem explain_flow(std::string_view source, std::size_t offset, std::size_t bracket) {
    const std::string_view rest = line_from(source, offset);
    if (source.substr(0, offset).ends_with('$') && rest.starts_with('{')) {
        const std::string reference = "$" + std::string(rest.substr(0, rest.find('}') + 1));
        return {offset - 1, "inside [ ] or { }, a value with ${...} needs quotes",
                fmt::format("put the whole item in quotes, as in {}", quote(reference))};
    }
    const char closer = source[bracket] == '[' ? ']' : '}';
    if (rest.find(closer) == npos)
        return {bracket, "this bracket is never closed", fmt::format("add '{}'", closer)};
    return {offset, "an item, a comma or the closing bracket should come here",
            "an item that is empty, or holds any of , [ ] { }, needs quotes"};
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
    const std::size_t start = std::min(node.offset, problems.source().size());
    const std::size_t stray =
        find_invalid_utf8(problems.source().substr(start, std::max(start, end) - start));
    if (stray != npos || find_invalid_utf8(node.text) != npos) {
        problems.stop({stray == npos ? start : start + stray, "this is not UTF-8 text",
                       "save the file as UTF-8"});
    }
    if (!node.quoted && starts_with_curly_quote(node.text)) problems.stop(curly_quote(start));
}

Problem explain_syntax_error(std::string_view source, std::size_t offset,
                             std::optional<std::size_t> innermost, const std::string& message) {
    const std::size_t start = line_start(source, offset);
    const auto says = [&](const char* words) { return message.find(words) != npos; };
    if (says("escape")) {
        return {source.rfind('\\', offset), "in double quotes, '\\' starts an escape",
                "use single quotes, or write \\\\"};
    }
    if (says("alias")) return unknown_alias(std::min(source.rfind('*', offset), offset));
    if (says("closing quote")) {
        return {source.find_last_of("'\"", offset), "this quote is never closed",
                "add the closing quote"};
    }
    if (says("flow") && innermost && source.find_first_of("[{", *innermost) == *innermost)
        return explain_flow(source, offset, *innermost);
    if (auto problem = find_lookalike(source, start)) return *problem;
    const std::size_t end = std::min(source.find('\n', offset), source.size());
    if (says("multiline plain key") && source.substr(end).starts_with("\n ")) {
        return {source.find_first_not_of(' ', end + 1), "this line's indentation does not fit",
                "the keys of one mapping must start in the same column"};
    }
    if (says("trailing")) return {offset, "text follows a closing quote or bracket", use_quotes};
    if (source.substr(offset, 1) == ":" && source.find(": ", start) < offset)
        return {offset, "YAML reads this ': ' as the end of a key", use_quotes};
    return {offset, "this is not valid YAML: " + message,
            "check the indentation and quotes here and nearby; put text in single quotes"};
}

Problem unknown_alias(std::size_t offset) {
    return {offset, "YAML reads a leading '*' as an alias, and has no such anchor",
            "if it is a glob, put it in quotes"};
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
