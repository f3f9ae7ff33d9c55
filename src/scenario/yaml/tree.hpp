// YAML as a tree that knows where each part was written, and keeps every scalar as text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "scenario/read/problems.hpp"

namespace faultrun::scenario {

struct Node {
    enum class Type : std::uint8_t { scalar, list, map };

    Type type = Type::scalar;
    std::string text;
    /// The value as reports show it, with the scenario's own variables filled in. Only the keys of
    /// a fault have it.
    std::string shown;
    std::vector<Node> children;
    std::size_t offset = 0;
    bool quoted = false;

    /// For a child of a map.
    std::string key;
    std::size_t key_offset = 0;
    bool merged = false;  ///< It came through `<<`, so the map's own keys override it.

    bool is_scalar() const { return type == Type::scalar; }
    bool is_list() const { return type == Type::list; }
    bool is_map() const { return type == Type::map; }
    /// Nothing was written.
    bool is_blank() const { return is_scalar() && !quoted && text.empty(); }
    /// Blank, or one of YAML's words for that.
    bool is_null() const;
    bool is_empty() const { return text.empty() && children.empty(); }

    /// The child with this lower-case key, however the author cased it, or null.
    const Node* find(std::string_view name) const;
    Node* find(std::string_view name);
    void erase(std::string_view name);
    void append(std::string_view name, Node value);
    /// Replaces the child with this key. An empty value only removes it.
    void set(std::string_view name, Node value);
};

/// The children of a list, or else the node alone.
std::vector<const Node*> items(const Node& node);

/// The one document in `text`, which starts at `offset` in the source of `problems`. Aliases and
/// merge keys are written out. Throws Mistake if there is no tree to be had.
Node parse_yaml(std::string_view text, std::size_t offset, Problems& problems);

/// `root` is a mapping. Bytes that are not UTF-8 are written as `!!binary`.
std::string emit_yaml(const Node& root);

/// Reads the source of `problems`. Throws Mistake if there is no tree to be had.
Node inject_tree(Problems& problems);
/// The same for a scalar that is in that source. Throws Problem.
Node inject_tree(const Node& scalar, const Problems& problems);
/// As the first, but the words need not name a fault.
Node words_tree(Problems& problems);

}  // namespace faultrun::scenario
