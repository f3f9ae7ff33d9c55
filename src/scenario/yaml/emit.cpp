#include "scenario/yaml/emit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cereal/external/base64.hpp>

#include "scenario/yaml/encoding.hpp"
#include "sys/text.hpp"

namespace faultrun::scenario {

namespace {

using sys::npos;
constexpr std::size_t line_width = 100;

// Other YAML readers take U+2028 and U+2029 for line breaks, and refuse the last three.
bool needs_escape(char32_t code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x2028 || code == 0x2029 ||
           code == 0xfeff || code == 0xfffe || code == 0xffff;
}

bool is_visible(std::string_view text, bool line_breaks) {
    while (!text.empty()) {
        const sys::Character character = sys::first_character(text);
        if (!character.valid) return false;
        if (needs_escape(character.code) && !(line_breaks && character.code == '\n')) return false;
        text.remove_prefix(character.length);
    }
    return true;
}

bool can_be_plain(std::string_view text, bool in_brackets) {
    if (text.empty() || sys::trim(text) != text || text.ends_with(':')) return false;
    if (std::string_view("?:,[]{}#&*!|>'\"%@`").find(text[0]) != npos) return false;
    if (text == "-" || text.starts_with("- ") || text.starts_with("---") || text == "<<")
        return false;
    if (text.starts_with("// ") || text.find(": ") != npos || text.find(" #") != npos) return false;
    if (in_brackets && text.find_first_of(",?[]{}") != npos) return false;
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (starts_with_curly_quote(text.substr(i))) return false;
    }
    return !Node{.text = std::string(text)}.is_null();
}

std::string double_quoted(std::string_view text) {
    std::string result = "\"";
    while (!text.empty()) {
        const sys::Character character = sys::first_character(text);
        if (character.code == '\n' || character.code == '\t') {
            result += character.code == '\n' ? "\\n" : "\\t";
        } else if (needs_escape(character.code)) {
            result += fmt::format("\\u{:04x}", static_cast<unsigned>(character.code));
        } else {
            if (character.code == '"' || character.code == '\\') result += '\\';
            result += text.substr(0, character.length);
        }
        text.remove_prefix(character.length);
    }
    return result + '"';
}

std::string scalar(std::string_view text, bool quoted, bool in_brackets) {
    if (find_invalid_utf8(text) != npos) {
        const auto* bytes = reinterpret_cast<const unsigned char*>(text.data());
        return fmt::format("!!binary '{}'", cereal::base64::encode(bytes, text.size()));
    }
    if (!is_visible(text, false)) return double_quoted(text);
    if (!quoted && can_be_plain(text, in_brackets)) return std::string(text);
    std::string result = "'";
    for (const char c : text) result.append(c == '\'' ? 2 : 1, c);
    return result + "'";
}

// Leading spaces and extra blank lines at either end would need indicators that few people know.
bool suits_block(std::string_view text) {
    if (text.find('\n') == npos || !is_visible(text, true)) return false;
    if (text.ends_with('\n')) text.remove_suffix(1);
    return !text.empty() && sys::trim(text) == text;
}

std::string block(std::string_view text, std::size_t indent) {
    std::string result = text.ends_with('\n') ? "|\n" : "|-\n";
    while (!text.empty()) {
        const std::string_view line = text.substr(0, text.find('\n'));
        result += fmt::format("{:{}}{}\n", "", line.empty() ? 0 : indent, line);
        text.remove_prefix(std::min(line.size() + 1, text.size()));
    }
    return result;
}

// Short lists go on one line, and so do a fault's triggers. Otherwise empty.
std::string bracketed(const Node& node, std::size_t indent) {
    if (node.is_map() && indent <= 2 && !node.children.empty()) return {};
    std::string text;
    for (const Node& child : node.children) {
        if (!child.is_scalar() || suits_block(child.text)) return {};
        if (!text.empty()) text += ", ";
        if (node.is_map()) text += scalar(child.key, false, true) + ": ";
        text += scalar(child.text, child.quoted, true);
    }
    if (indent + node.key.size() + text.size() + 2 > line_width && !text.empty()) return {};
    return node.is_map() ? "{" + text + "}" : "[" + text + "]";
}

std::string lines(const Node& collection, std::size_t indent);

// What follows a `key:` or a `-`. Further lines are indented by `indent`.
std::string value(const Node& node, std::size_t indent) {
    if (node.is_scalar()) {
        if (suits_block(node.text)) return " " + block(node.text, indent);
        return " " + scalar(node.text, node.quoted, false) + "\n";
    }
    const std::string line = bracketed(node, indent);
    return line.empty() ? "\n" + lines(node, indent) : " " + line + "\n";
}

std::string lines(const Node& collection, std::size_t indent) {
    std::string text;
    for (const Node& child : collection.children) {
        text.append(indent, ' ');
        if (collection.is_map()) {
            text += scalar(child.key, false, false) + ":" + value(child, indent + 2);
        } else if (child.is_map() && !child.children.empty()) {
            text += "- " + lines(child, indent + 2).substr(indent + 2);
        } else {
            text += "-" + value(child, indent + 2);
        }
    }
    return text;
}

}  // namespace

std::string emit_yaml(const Node& root) {
    return lines(root, 0);
}

}  // namespace faultrun::scenario
