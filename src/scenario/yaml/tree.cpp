#include "scenario/yaml/tree.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cereal/external/base64.hpp>
#include <map>
#include <optional>
#include <utility>

#include "scenario/read/limits.hpp"
#include "scenario/yaml/syntax.hpp"
#include "scenario/yaml/yaml_events.hpp"
#include "sys/text.hpp"

namespace faultrun::scenario {

namespace {

constexpr std::array<std::string_view, 4> null_words{"null", "Null", "NULL", "~"};
constexpr std::string_view standard_tag = "tag:yaml.org,2002:";
constexpr std::string_view base64_characters =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/= \t\n";

// Makes the tree, within limits that keep aliases from multiplying it without bound.
class Builder {
public:
    Builder(std::string_view text, std::size_t base, Problems& problems)
        : source_(problems.source().substr(0, base + text.size())),
          base_(base),
          problems_(problems) {}

    Node take() { return root_ ? std::move(*root_) : Node{.offset = base_}; }

    /// Where the innermost unfinished collection starts.
    std::optional<std::size_t> innermost() const {
        return open_.empty() ? std::nullopt : std::optional(open_.back().node.offset);
    }

    void add(YamlEvent event) {
        event.offset += base_;
        event.end += base_;
        check_properties(event);
        switch (event.type) {
            case YamlEvent::Type::document: document_ = event.offset; break;
            case YamlEvent::Type::scalar: add_scalar(event); break;
            case YamlEvent::Type::alias: add_alias(event); break;
            case YamlEvent::Type::list: open(Node::Type::list, event); break;
            case YamlEvent::Type::map: open(Node::Type::map, event); break;
            case YamlEvent::Type::end: close(); break;
        }
        last_end_ = event.type == YamlEvent::Type::list ? event.offset : event.end;
    }

private:
    struct Open {
        Node node;
        std::string anchor;
        std::optional<Node> key;  ///< Waiting for its value.
        std::map<std::string, std::size_t> key_offsets;
        std::vector<Node> merges;
    };

    // `check: ! grep x log` would otherwise lose its `!`, and `setup: &>log make` its redirection.
    void check_properties(const YamlEvent& event) {
        const char* hint = "put the value in quotes";
        if (!event.tag.empty() && !event.tag.starts_with(standard_tag)) {
            const Problem tag{event.offset, "YAML reads a leading '!' as a tag", hint};
            // The tag has taken all of a value such as `!data/**`, which would seem to be missing.
            if (event.type == YamlEvent::Type::scalar && event.text.empty()) problems_.stop(tag);
            problems_.add(tag);
        }
        if (event.anchor.starts_with('>') || event.anchor.starts_with('&'))
            problems_.add({event.offset, "YAML reads a leading '&' as an anchor", hint});
    }

    void add_scalar(const YamlEvent& event) {
        Node node{.text = event.text,
                  .offset = event.offset,
                  .quoted = !event.plain || !event.tag.empty()};
        if (node.is_blank()) {
            if (open_.empty()) return;
            // Nothing was written, so it goes by its key or its dash.
            const auto& key = open_.back().key;
            node.offset = key ? key->offset : dash_from(event.offset);
        } else if (event.tag == std::string(standard_tag) + "binary") {
            if (node.text.find_first_not_of(base64_characters) != std::string::npos)
                problems_.stop({node.offset, "this is not base64", "remove '!!binary' from text"});
            std::erase_if(node.text, [](char c) { return c <= ' '; });
            node.text = cereal::base64::decode(node.text);
        } else {
            check_scalar(node, event.end, problems_);
        }
        count(node, open_.size());
        finish(std::move(node), event.anchor);
    }

    std::size_t dash_from(std::size_t offset) const {
        const std::size_t dash =
            open_.back().node.is_list() ? source_.find('-', last_end_) : offset;
        return dash < source_.size() ? dash : offset;
    }

    void add_alias(const YamlEvent& event) {
        const auto found = anchors_.find(event.text);
        if (found == anchors_.end()) {
            if (std::ranges::count(open_, event.text, &Open::anchor) == 0)
                problems_.stop(unknown_alias(event.offset));
            problems_.stop({event.offset, "this alias is inside the value that it stands for"});
        }
        count(found->second, open_.size(), event.offset);
        finish(found->second, "");
    }

    void count(const Node& node, std::size_t depth, std::optional<std::size_t> alias = {}) {
        const std::size_t offset = alias.value_or(node.offset);
        if (!node.is_scalar() && depth >= limits::nesting) problems_.stop(too_deep(offset));
        nodes_ += node.key.empty() ? 1 : 2;
        if (nodes_ > limits::nodes) {
            problems_.stop({offset,
                            fmt::format("the scenario has more than {} nodes", limits::nodes),
                            "an alias counts as all that it stands for"});
        }
        spend(node.text.size() + node.key.size(), offset);
        for (const Node& child : node.children) count(child, depth + 1, offset);
    }

    void spend(std::size_t bytes, std::size_t offset) {
        bytes_ += bytes;
        if (bytes_ <= limits::memory_bytes) return;
        problems_.stop({offset, fmt::format("anchors and aliases make more than {} MiB of this",
                                            limits::memory_bytes / limits::mebibyte)});
    }

    void spend_on_copy(const Node& node) {
        spend(sizeof node + node.text.size() + node.key.size(), node.offset);
        for (const Node& child : node.children) spend_on_copy(child);
    }

    void open(Node::Type type, const YamlEvent& event) {
        Node node{.type = type, .offset = event.offset};
        count(node, open_.size());
        anchors_.erase(event.anchor);
        open_.push_back({std::move(node), event.anchor});
    }

    void close() {
        Open done = std::move(open_.back());
        open_.pop_back();
        for (Node& merge : done.merges) {
            for (Node& child : merge.children) {
                if (!done.key_offsets.emplace(child.key, child.key_offset).second) continue;
                child.merged = true;
                done.node.children.push_back(std::move(child));
            }
        }
        finish(std::move(done.node), done.anchor);
    }

    void finish(Node node, const std::string& anchor) {
        if (!anchor.empty()) {
            spend_on_copy(node);
            anchors_[anchor] = node;
        }
        if (open_.empty()) {
            if (root_) {
                problems_.stop({document_, "a second YAML document starts here",
                                "a file holds one scenario: split it, or use 'matrix'"});
            }
            root_ = std::move(node);
        } else if (Open& parent = open_.back(); parent.node.is_list()) {
            parent.node.children.push_back(std::move(node));
        } else if (!parent.key) {
            parent.key = std::move(node);
        } else {
            add_entry(parent, *std::exchange(parent.key, std::nullopt), std::move(node));
        }
    }

    void add_entry(Open& map, const Node& key, Node value) {
        if (!key.is_scalar()) {
            problems_.add({key.offset, "a key must be a word, not a list or a mapping",
                           "if the brackets are text, put the value in quotes"});
        } else if (key.text == "<<" && !key.quoted) {
            add_merge(map, std::move(value));
        } else if (const auto [first, fresh] = map.key_offsets.emplace(key.text, key.offset);
                   !fresh) {
            problems_.add({key.offset, fmt::format("duplicate key {}", quote(key.text)),
                           fmt::format("it is also on line {}", problems_.line_of(first->second))});
        } else {
            value.key = key.text;
            value.key_offset = key.offset;
            map.node.children.push_back(std::move(value));
        }
    }

    void add_merge(Open& map, Node value) {
        if (value.is_map()) {
            map.merges.push_back(std::move(value));
        } else if (value.is_list()) {
            for (Node& child : value.children) add_merge(map, std::move(child));
        } else {
            problems_.add({value.offset, "'<<' merges mappings only", "write <<: *anchor"});
        }
    }

    std::string_view source_;
    std::size_t base_;
    Problems& problems_;
    std::vector<Open> open_;
    std::map<std::string, Node> anchors_;
    std::optional<Node> root_;
    std::size_t document_ = 0;
    std::size_t last_end_ = 0;
    std::size_t nodes_ = 0;
    std::size_t bytes_ = 0;
};

}  // namespace

bool Node::is_null() const {
    if (!is_scalar() || quoted) return false;
    return text.empty() || std::count(null_words.begin(), null_words.end(), text) > 0;
}

const Node* Node::find(std::string_view name) const {
    for (const Node& child : children) {
        if (child.key.size() == name.size() && sys::lower(child.key) == name) return &child;
    }
    return nullptr;
}

Node* Node::find(std::string_view name) {
    return const_cast<Node*>(std::as_const(*this).find(name));
}

void Node::erase(std::string_view name) {
    std::erase_if(children, [&](const Node& child) { return sys::lower(child.key) == name; });
}

void Node::append(std::string_view name, Node value) {
    value.key = name;
    children.push_back(std::move(value));
}

void Node::set(std::string_view name, Node value) {
    erase(name);
    if (!value.is_empty()) append(name, std::move(value));
}

std::vector<const Node*> items(const Node& node) {
    if (!node.is_list()) return {&node};
    std::vector<const Node*> all;
    all.reserve(node.children.size());
    for (const Node& child : node.children) all.push_back(&child);
    return all;
}

Node parse_yaml(std::string_view text, std::size_t offset, Problems& problems) {
    check_characters(text, offset, problems);
    Builder builder(text, offset, problems);
    // A node has at most two events, so the builder meets its own limit first.
    YamlEvents read = read_yaml_events(text, 3 * limits::nodes);
    for (YamlEvent& event : read.events) builder.add(std::move(event));
    if (read.error) {
        problems.stop(explain_syntax_error(problems.source().substr(0, offset + text.size()),
                                           offset + read.error->offset, builder.innermost(),
                                           read.error->message));
    }
    return builder.take();
}

}  // namespace faultrun::scenario
