// A fault on one line, as `--inject` takes it, becomes the tree that a file would give.

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "scenario/keys/row.hpp"
#include "scenario/load.hpp"
#include "scenario/write.hpp"
#include "scenario/yaml/encoding.hpp"
#include "scenario/yaml/syntax.hpp"
#include "scenario/yaml/tree.hpp"
#include "sys/text.hpp"

namespace faultrun::scenario {

namespace {

using sys::npos;
constexpr std::string_view whitespace = " \t\r\n";

class Words {
public:
    explicit Words(Problems& problems) : text_(problems.source()), problems_(problems) {}

    Node read() {
        Node fault{.type = Node::Type::map};
        if (!skip_spaces()) {
            problems_.stop(
                {0, "there is no fault here", "write it like 'ENOSPC path=out.txt nth=2'"});
        }
        if (end_of("=") >= end_of(whitespace)) {
            const std::size_t start = at_;
            add(fault, "inject", start, read_text());
        }
        while (skip_spaces()) read_pair(fault);
        return fault;
    }

private:
    std::size_t end_of(std::string_view stops) const {
        return std::min(text_.find_first_of(stops, at_), text_.size());
    }

    bool skip_spaces() {
        at_ = std::min(text_.find_first_not_of(whitespace, at_), text_.size());
        return at_ < text_.size();
    }

    void read_pair(Node& fault) {
        const std::size_t start = at_;
        at_ = end_of("= \t\r\n");
        const std::string_view key = text_.substr(start, at_ - start);
        if (key.empty() || text_.substr(at_, 1) != "=") {
            problems_.stop({start,
                            fmt::format("{} is not key=value",
                                        quote(text_.substr(start, end_of(whitespace) - start))),
                            "leave no space around '=', and quote a value that has spaces"});
        }
        ++at_;
        const std::size_t dot = key.find('.');
        const std::string_view outer = key.substr(0, dot);
        if (dot == npos || !is_trigger(find_key(Level::fault, outer))) {
            return add(fault, key, start, read_value(find_key(Level::fault, key)));
        }
        const std::string_view inner = key.substr(dot + 1);
        Node* trigger = fault.find(sys::lower(outer));
        if (trigger == nullptr || !trigger->is_map()) {
            add(fault, outer, start, {.type = Node::Type::map, .offset = start});
            trigger = &fault.children.back();
        }
        add(*trigger, inner, start + dot + 1, read_value(find_key(Level::trigger, inner)));
    }

    static bool is_trigger(const Key* key) {
        return key != nullptr && key->shape == Shape::trigger;
    }

    void add(Node& map, std::string_view key, std::size_t offset, Node value) {
        if (map.find(sys::lower(key)) != nullptr) {
            problems_.stop({offset, fmt::format("duplicate key {}", quote(key)),
                            "give it once; a list takes commas, as in call=read,write"});
        }
        value.key = key;
        value.key_offset = offset;
        map.children.push_back(std::move(value));
    }

    // Brackets are YAML only where the key takes a collection: `address=[::1]:80` is text.
    Node read_value(const Key* key) {
        const bool is_list = key != nullptr && key->count == Count::names;
        const char opener = is_trigger(key) ? '{' : '[';
        const std::size_t start = at_;
        if (!is_list && !is_trigger(key)) return read_text();
        if (at_ < text_.size() && text_[at_] == opener) {
            skip_brackets();
            return parse_yaml(text_.substr(start, at_ - start), start, problems_);
        }
        Node value = read_text();
        if (!value.text.starts_with(opener) ||
            text_.substr(start + 1, value.text.size()) != value.text) {
            return value;
        }
        return parse_yaml(value.text, start + 1, problems_);
    }

    void skip_brackets() {
        const std::size_t start = at_;
        std::size_t depth = 0;
        char last = 0;
        do {
            if (at_ >= text_.size()) problems_.stop({start, "this bracket is never closed"});
            const char c = text_[at_++];
            if (c == '{' || c == '[') ++depth;
            if (c == '}' || c == ']') --depth;
            // In YAML a quote opens only at the start of a value, or doubled inside a quoted one.
            if ((c == '\'' || c == '"') && std::string_view("{[,:'").find(last) != npos) {
                while (at_ < text_.size() && text_[at_] != c) {
                    at_ += c == '"' && text_[at_] == '\\' ? 2 : 1;
                }
                ++at_;
            }
            if (c != ' ') last = c;
        } while (depth > 0);
    }

    // Backslashes are text, so that regexes need no doubling.
    Node read_text() {
        Node value{.offset = at_};
        if (starts_with_curly_quote(text_.substr(at_))) problems_.stop(curly_quote(at_));
        if (text_.substr(at_).starts_with("$'")) read_escaped(value);
        while (at_ < text_.size() && whitespace.find(text_[at_]) == npos) {
            const char c = text_[at_];
            if (c != '\'' && c != '"') {
                value.text += text_[at_++];
                continue;
            }
            const std::size_t end = text_.find(c, at_ + 1);
            if (end == npos)
                problems_.stop({at_, "this quote is never closed", "add the closing quote"});
            value.text += text_.substr(at_ + 1, end - at_ - 1);
            value.quoted = true;
            at_ = end + 1;
        }
        // YAML's words for nothing mean nothing special here.
        if (!value.text.empty() && value.is_null()) value.quoted = true;
        return value;
    }

    void read_escaped(Node& value) {
        value.quoted = true;
        for (at_ += 2; text_.substr(at_, 1) != "'";) {
            const std::string_view rest = text_.substr(at_, 4);
            if (rest.empty()) problems_.stop({value.offset, "this quote is never closed"});
            unsigned char byte = rest[0];
            if (byte == '\\') {
                const char* end = rest.data() + rest.size();
                if (rest.size() < 4 || rest[1] != 'x' ||
                    std::from_chars(rest.data() + 2, end, byte, 16).ptr != end) {
                    problems_.stop({at_, "in $'...', a backslash must start \\xNN"});
                }
                at_ += 3;
            }
            value.text += static_cast<char>(byte);
            ++at_;
        }
        ++at_;
    }

    std::string_view text_;
    Problems& problems_;
    std::size_t at_ = 0;
};

std::string as_word(std::string_view text) {
    const auto has = [&](std::string_view any) { return text.find_first_of(any) != npos; };
    if (sys::printable(text) != text || (has("'") && has("\""))) {
        std::string escaped;
        for (const char c : text) {
            escaped += c == '\\' ? "\\x5c" : c == '\'' ? "\\x27" : std::string(1, c);
        }
        return fmt::format("$'{}'", sys::printable(escaped));
    }
    if (has("'")) return fmt::format("\"{}\"", text);
    if (has(" \"") || starts_with_curly_quote(text)) return fmt::format("'{}'", text);
    return std::string(text);
}

std::string words_of(const Node& map, const std::string& prefix) {
    std::string text;
    for (const Node& child : map.children) {
        if (child.key == "inject") continue;
        text += child.is_map() ? words_of(child, child.key + '.')
                               : fmt::format(" {}{}={}", prefix, child.key, as_word(child.shown));
    }
    return text;
}

// Quotes, escapes and line breaks may set a scalar's text apart from its source.
void relocate(Node& node, const std::function<std::size_t(std::size_t)>& place) {
    node.offset = place(node.offset);
    node.key_offset = place(node.key_offset);
    for (Node& child : node.children) relocate(child, place);
}

}  // namespace

Node inject_tree(const Node& scalar, const Problems& problems) {
    const std::size_t start = problems.source()
                                  .substr(0, scalar.offset + scalar.text.size() + 1)
                                  .find(scalar.text, scalar.offset);
    const auto place = [&](std::size_t offset) {
        return start == npos ? scalar.offset : start + offset;
    };
    Problems own("", scalar.text);
    try {
        Node fault = inject_tree(own);
        own.raise();
        relocate(fault, place);
        return fault;
    } catch (const Mistake&) {
        throw Problem{place(own.first().offset), own.first().message, own.first().hint};
    }
}

Node words_tree(Problems& problems) {
    return Words(problems).read();
}

Node inject_tree(Problems& problems) {
    Node fault = words_tree(problems);
    if (fault.find("inject") == nullptr)
        problems.stop({0, "the fault's name must come first", "as in 'ENOSPC path=out.txt'"});
    return fault;
}

std::string fault_text(const Fault& fault) {
    return effect_name(fault.effect) + words_of(fault_node(fault), "");
}

}  // namespace faultrun::scenario
