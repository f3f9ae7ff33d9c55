#include "scenario/keys/row.hpp"

#include <algorithm>
#include <array>

#include "model/ports.hpp"
#include "scenario/write.hpp"
#include "sys/text.hpp"

namespace faultrun::scenario {

namespace {

std::optional<Level> level_inside(Shape shape) {
    switch (shape) {
        case Shape::trigger: return Level::trigger;
        case Shape::expect: return Level::expect;
        case Shape::ready: return Level::ready;
        default: return std::nullopt;
    }
}

}  // namespace

std::span<const Key> keys(Level level) {
    const auto keys_of = [](const auto& rows) {
        std::vector<Key> all(rows.size());
        std::ranges::transform(rows, all.begin(), [](const auto& it) { return it.key; });
        return all;
    };
    static const std::array levels{keys_of(scenario_rows()), keys_of(fault_rows()),
                                   keys_of(trigger_rows()),  keys_of(expect_rows()),
                                   keys_of(service_rows()),  keys_of(ready_rows())};
    return levels.at(static_cast<std::size_t>(level));
}

const Key* find_key(Level level, std::string_view name) {
    const auto found = std::ranges::find(keys(level), sys::lower(name), &Key::name);
    return found != keys(level).end() ? &*found : nullptr;
}

bool is_foreign_key(std::string_view name) {
    return name == "$schema" || name.starts_with("x-") || name.starts_with("X-");
}

Node verbatim(std::string_view text) {
    Node node{.text = std::string(text)};
    node.quoted = node.is_null();
    return node;
}

Node literal(std::string_view text) {
    Node node = verbatim(escape_variables(text));
    node.shown = text;
    return node;
}

void unescape_ports(Node& node, const std::vector<std::string>& ports) {
    for (Node& child : node.children) unescape_ports(child, ports);
    if (node.text != escape_variables(node.shown)) return;
    for (const std::string& port : ports) {
        const std::string reference = port_reference(port);
        // After a dollar sign, a reference would read as an escape.
        if (node.shown.find('$' + reference) == sys::npos)
            node.text = sys::replaced(node.text, '$' + reference, reference);
    }
}

Node unwrapped(Node list) {
    return std::move(list.children.size() == 1 ? list.children.front() : list);
}

Node tidy(const Node& map, Level level) {
    Node result{.type = Node::Type::map, .offset = map.offset};
    for (const Key& key : keys(level)) {
        const Node* value = map.find(key.name);
        if (value == nullptr || value->is_null()) continue;
        const auto inner = level_inside(key.shape);
        Node tidied = inner && value->is_map() ? tidy(*value, *inner) : *value;
        if (key.shape == Shape::services) {
            tidied.children.clear();
            for (const Node& it : value->children) tidied.append(it.key, tidy(it, Level::service));
        }
        result.set(key.name, std::move(tidied));
    }
    return result;
}

bool same_value(const Node& a, const Node& b) {
    return a.type == b.type && a.text == b.text &&
           std::ranges::equal(a.children, b.children, [](const Node& x, const Node& y) {
               return x.key == y.key && same_value(x, y);
           });
}

Node respelled(Node now, const Node& before, const Node& written, const Key& key) {
    const auto old_items = items(before);
    const auto spellings = items(written);
    const auto child_of = [](const Node& map, const std::string& name) {
        const auto found = std::ranges::find(map.children, name, &Node::key);
        return found != map.children.end() ? &*found : nullptr;
    };
    if (now.is_map()) {
        for (Node& child : now.children) {
            const Node* old = child_of(before, child.key);
            const Node* spelling = child_of(written, child.key);
            if (old == nullptr || spelling == nullptr) continue;
            const Key* inner =
                key.shape == Shape::expect ? find_key(Level::expect, child.key) : &key;
            child = same_value(child, *old) ? *spelling : respelled(child, *old, *spelling, *inner);
            child.key = old->key;
        }
    } else if (old_items.size() == spellings.size() && key.count != Count::names &&
               key.shape != Shape::trigger) {
        // Items can be paired only where each that was written gave one value, in its order.
        const auto respell = [&](const Node& item) {
            const auto same = [&](const Node* old) { return same_value(*old, item); };
            const auto old = std::ranges::find_if(old_items, same);
            return old != old_items.end() ? *spellings[old - old_items.begin()] : item;
        };
        return now.is_list() ? list_of(now.children, respell) : respell(now);
    }
    return now;
}

}  // namespace faultrun::scenario
