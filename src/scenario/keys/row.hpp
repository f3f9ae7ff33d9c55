// A row describes one key, reads it into a member of the model, and writes it from that member.
#pragma once

#include <fmt/format.h>

#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "scenario/read/reader.hpp"

namespace faultrun::scenario {

/// A scalar whose ${NAME} are references.
Node verbatim(std::string_view text);
/// A scalar that means exactly `text`.
Node literal(std::string_view text);
/// Turns each port that `literal` took for text, anywhere in the tree, back into a reference.
void unescape_ports(Node& node, const std::vector<std::string>& ports);

template <class Items, class Convert>
Node list_of(const Items& all, Convert convert) {
    Node list{.type = Node::Type::list};
    for (const auto& item : all) {
        list.children.push_back(convert(item));
        list.shown += (list.shown.empty() ? "" : ",") + list.children.back().shown;
    }
    return list;
}

/// A list of one item becomes that item.
Node unwrapped(Node list);
/// The known keys that have values, in lower case and in the order of their rows.
Node tidy(const Node& map, Level level);
bool same_value(const Node& a, const Node& b);
/// `now`, in the spelling of `written` wherever it equals `before`, the value that `written` gave.
Node respelled(Node now, const Node& before, const Node& written, const Key& key);

/// How one type of value is parsed and printed.
template <class T>
struct Scalar {
    Shape shape;
    std::function<T(const Value&)> parse;
    std::function<std::string(const T&)> print = [](const T& it) { return fmt::to_string(it); };

    void read(T& member, const Value& value) const { member = parse(value); }
    void read(std::optional<T>& member, const Value& value) const { member = parse(value); }
    void read(std::vector<T>& member, const Value& value) const { member.push_back(parse(value)); }
    Node write(const T& it) const {
        return (shape == Shape::shell ? verbatim : literal)(print(it));
    }
    Node write(const std::optional<T>& it) const { return it ? write(*it) : Node{}; }
    Node write(const std::vector<T>& all) const {
        return unwrapped(list_of(all, [&](const T& it) { return write(it); }));
    }
};

/// An enumeration whose `names` are in its order.
template <class Enum>
Scalar<Enum> choice(Shape shape, std::string_view what, std::span<const std::string_view> names) {
    return {shape,
            [=](const Value& it) { return static_cast<Enum>(parse_choice(it, what, names)); },
            [=](Enum it) { return std::string(names[static_cast<std::size_t>(it)]); }};
}

/// One key of a mapping that is being read.
struct Entry {
    const Fields& fields;
    std::string_view key;
    Reader& reader;

    const Node& node() const { return *fields.find(key); }
    void each(const std::function<void(const Value&)>& take) const {
        reader.each(fields, key, take);
    }
};

/// The `Part` of an owner, or null if it is the options of another kind of fault.
template <class Part, class Owner>
auto* part_of(Owner& owner) {
    if constexpr (std::is_base_of_v<Part, Owner>) {
        return &owner;
    } else if constexpr (std::is_same_v<Part, Selector>) {
        return &owner.selector;
    } else if constexpr (std::is_same_v<Part, Timing>) {
        return &owner.timing;
    } else {
        return std::get_if<Part>(&owner.effect);
    }
}

template <class Owner>
struct Row {
    Key key;
    /// It is called only if the key is given. A row without one is read by load.cpp.
    std::function<void(Owner&, const Entry&)> read;
    /// An empty node leaves the key out.
    std::function<Node(const Owner&)> write;

    /// Makes the key stand for this member, which holds a T, an optional one, or a vector of them.
    /// An option that several faults take has a member in each.
    template <class Part, class Member, class T>
    Row bound(Member Part::*member, const Scalar<T>& type) const {
        const auto read_member = [=, other = read](Owner& owner, const Entry& entry) {
            if (other) other(owner, entry);
            auto* part = part_of<Part>(owner);
            if (part == nullptr) return;
            if constexpr (std::is_same_v<Member, std::vector<T>>) (part->*member).clear();
            entry.each([&](const Value& value) { type.read(part->*member, value); });
        };
        const auto write_member = [=, other = write](const Owner& owner) {
            const auto* part = part_of<Part>(owner);
            return part != nullptr ? type.write(part->*member) : other ? other(owner) : Node{};
        };
        return {key, read_member, write_member};
    }
};

template <class Owner>
using Rows = std::vector<Row<Owner>>;

/// The row of a key that stands for one member.
template <class Owner, class Pointer, class T>
Row<Owner> row(std::string_view name, Pointer member, const Scalar<T>& type, Count count,
               std::string_view summary) {
    return Row<Owner>{{name, type.shape, count, summary}}.bound(member, type);
}

template <class Owner>
void read_rows(const Rows<Owner>& rows, Owner& owner, const Fields& fields, Reader& reader) {
    for (const Row<Owner>& it : rows) {
        if (it.read && fields.find(it.key.name)) it.read(owner, {fields, it.key.name, reader});
    }
}

/// Writes the keys whose values differ from those of `usual`, and those that the author wrote and
/// that have not been edited since. `written` is the tidy mapping that gave `as_read`.
template <class Owner>
Node write_rows(const Rows<Owner>& rows, const Owner& owner, const Owner& usual,
                const Node* written = nullptr, const Owner* as_read = nullptr) {
    Node map{.type = Node::Type::map};
    for (const Row<Owner>& it : rows) {
        const Node now = it.write(owner);
        const Node* spelling = as_read != nullptr ? written->find(it.key.name) : nullptr;
        const Node before = spelling != nullptr ? it.write(*as_read) : Node{};
        if (spelling != nullptr && same_value(now, before)) {
            map.set(it.key.name, *spelling);
        } else if (!same_value(now, it.write(usual))) {
            map.set(it.key.name, spelling ? respelled(now, before, *spelling, it.key) : now);
        }
    }
    return map;
}

/// A trigger's mapping holds the keys of every kind of trigger.
struct TriggerKeys : CallTrigger {
    std::string output;
    std::optional<TimeTrigger> time;
};

const Rows<Scenario>& scenario_rows();
const Rows<Expectation>& expect_rows();
const Rows<Service>& service_rows();
const Rows<Readiness>& ready_rows();
const Rows<Fault>& fault_rows();
const Rows<TriggerKeys>& trigger_rows();

/// Fills in all but the name, the variables and the ports. `scenario.directory` must be set.
void read_scenario(const Fields& top, Scenario& scenario, Reader& reader);
/// The result is empty if there were mistakes to report.
std::optional<Fault> read_fault(const Node& node, Reader& reader);

Node scenario_node(const Scenario& scenario);
Node fault_node(const Fault& fault);

}  // namespace faultrun::scenario
