#include "scenario/read/variables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "model/ports.hpp"
#include "scenario/read/limits.hpp"
#include "sys/text.hpp"

namespace faultrun::scenario {

namespace {

using sys::npos;
constexpr std::string_view directory_name = "SCENARIO_DIR";

std::size_t name_length(std::string_view text) {
    constexpr std::string_view letters =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz0123456789";
    if (text.empty() || (text[0] >= '0' && text[0] <= '9')) return 0;
    return std::min(text.find_first_not_of(letters), text.size());
}

std::size_t closing_brace(std::string_view text) {
    std::size_t depth = 0;
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (text[i] == '{') ++depth;
        if (text[i] == '}' && --depth == 0) return i;
    }
    return npos;
}

}  // namespace

struct Scope::Reference {
    std::string_view written;
    std::string name;
    std::optional<std::string_view> fallback;
};

struct Scope::Expansion {
    Value value;
    std::string_view owner;  ///< The name whose value this is, if any.
    std::set<std::string> names;
};

bool mentions(std::string_view text, const std::string& name) {
    for (const std::string& reference : {'$' + name, "${" + name}) {
        for (auto at = text.find(reference); at != text.npos; at = text.find(reference, at + 1)) {
            const std::string_view next = text.substr(at + reference.size(), 1);
            if (next.empty() || !is_variable_name('_' + std::string(next))) return true;
        }
    }
    return false;
}

bool mentions(const Scenario& scenario, std::string_view key, const std::string& name) {
    const Node* top = scenario.source ? scenario.source->find(key) : nullptr;
    for (std::vector<const Node*> to_do(top != nullptr ? 1 : 0, top); !to_do.empty();) {
        const Node& node = *to_do.back();
        to_do.pop_back();
        if (mentions(node.text, name)) return true;
        for (const Node& child : node.children) to_do.push_back(&child);
    }
    return false;
}

bool is_variable_name(std::string_view name) {
    return !name.empty() && name_length(name) == name.size();
}

Scope Scope::inner() {
    Scope scope(source_, directory_, environment_, ports_);
    scope.outer_ = this;
    return scope;
}

void Scope::define(const std::string& name, const Node* value) {
    Definition definition{value};
    if (value == nullptr) definition.problem = Problem{};
    definitions_.emplace(name, std::move(definition));
}

const Value& Scope::value_of(const std::string& name) {
    return evaluate(name, definitions_.at(name), 0);
}

Value Scope::expand(const Node& scalar) {
    Expansion expansion{{.offset = scalar.offset, .ports = ports_}};
    append(scalar.text, expansion, 0);
    return std::move(expansion.value);
}

const Node* Scope::definition_of(const Node& scalar) const {
    const std::string_view text = scalar.text;
    if (!text.starts_with("${") || !text.ends_with('}')) return nullptr;
    const auto found = definitions_.find(text.substr(2, text.size() - 3));
    return found != definitions_.end() ? found->second.node : nullptr;
}

std::set<std::string> Scope::names_in(const Node& scalar) {
    Expansion expansion{{.offset = scalar.offset}};
    append(scalar.text, expansion, 0);
    return std::move(expansion.names);
}

void Scope::append(std::string_view text, Expansion& into, std::size_t depth) {
    Value& value = into.value;
    if (depth > limits::nesting) {
        throw Problem{value.offset,
                      fmt::format("variables nest more than {} deep", limits::nesting)};
    }
    while (!text.empty()) {
        const std::size_t length = text.starts_with("${") ? name_length(text.substr(2)) : 0;
        const std::string_view tail = length > 0 ? text.substr(2 + length) : "";
        if (tail.starts_with('}') || tail.starts_with(":-")) {
            const std::size_t end = closing_brace(text);
            if (end == npos) {
                throw Problem{locate(text.substr(0, length + 4), value.offset),
                              "this '${' is never closed", "add '}', or write '$${' for the text"};
            }
            Reference reference{text.substr(0, end + 1), std::string(text.substr(2, length))};
            if (tail[0] == ':') reference.fallback = text.substr(length + 4, end - length - 4);
            append_reference(reference, into, depth);
            text.remove_prefix(end + 1);
        } else {
            if (text.starts_with("$${")) text.remove_prefix(1);
            const std::string_view literal = text.substr(0, text.find('$', 1));
            value.text += literal;
            value.shown += literal;
            text.remove_prefix(literal.size());
        }
        if (std::max(value.text.size(), value.shown.size()) > limits::value_bytes) {
            throw Problem{value.offset, fmt::format("variables make this value longer than {} MiB",
                                                    limits::value_bytes / limits::mebibyte)};
        }
    }
}

void Scope::append_reference(const Reference& reference, Expansion& into, std::size_t depth) {
    Value& value = into.value;
    const auto defined = definitions_.find(reference.name);
    // As in `PATH: bin:${PATH}`, a value's own name means what the name was before.
    if (defined != definitions_.end() && reference.name != into.owner) {
        if (defined->second.in_progress) {
            throw Problem{locate(reference.written, value.offset),
                          fmt::format("{} and {} are defined by each other", quote(into.owner),
                                      quote(reference.name))};
        }
        into.names.insert(reference.name);
        const Value& found = evaluate(defined->first, defined->second, depth + 1);
        if (found.text.empty() && reference.fallback) {
            return append(*reference.fallback, into, depth + 1);
        }
        value.text += found.text;
        value.shown += found.shown;
        return;
    }
    if (outer_ != nullptr) {
        const std::string_view owner = std::exchange(into.owner, {});
        outer_->append_reference(reference, into, depth);
        into.owner = owner;
        return;
    }
    if (std::ranges::count(ports_, reference.name) > 0) {
        value.text += port_reference(reference.name);
        value.shown += port_reference(reference.name);
        return;
    }
    if (reference.name == directory_name) {
        value.text += directory_;
        value.shown += directory_;
        return;
    }
    const auto inherited = std::find_if(environment_.begin(), environment_.end(),
                                        [&](const auto& v) { return v.first == reference.name; });
    if (inherited != environment_.end() && !(inherited->second.empty() && reference.fallback)) {
        value.text += inherited->second;
    } else if (reference.fallback) {
        Expansion fallback{{.offset = value.offset}, into.owner};
        append(*reference.fallback, fallback, depth + 1);
        value.text += fallback.value.text;
    } else {
        throw not_set(reference, value.offset);
    }
    value.shown += reference.written;
}

const Value& Scope::evaluate(const std::string& name, Definition& definition, std::size_t depth) {
    if (!definition.value && !definition.problem) {
        definition.in_progress = true;
        try {
            Expansion expansion{{.offset = definition.node->offset}, name};
            append(definition.node->text, expansion, depth);
            definition.value = std::move(expansion.value);
        } catch (const Problem& problem) {
            definition.problem = problem;
        }
        definition.in_progress = false;
    }
    if (definition.problem) throw Problem(*definition.problem);
    return *definition.value;
}

Problem Scope::not_set(const Reference& reference, std::size_t offset) const {
    std::vector<std::string> known{std::string(directory_name)};
    for (const auto& definition : definitions_) {
        if (definition.first != reference.name) known.push_back(definition.first);
    }
    known.insert(known.end(), ports_.begin(), ports_.end());
    for (const auto& variable : environment_) known.push_back(variable.first);
    return {
        locate(reference.written, offset),
        fmt::format("the variable {} is not set", quote(reference.name)),
        suggest(reference.name, known,
                reference.name.ends_with("PORT")
                    ? "set it, or list it in 'ports' to get a free port"
                    : "set it, give a default with ${NAME:-default}, or write $${ for the text")};
}

std::size_t Scope::locate(std::string_view written, std::size_t offset) const {
    const std::size_t found = source_.find(written.substr(0, 64), offset);
    return found == npos ? offset : found;
}

}  // namespace faultrun::scenario
