// Filling in ${NAME}.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "model/scenario.hpp"
#include "scenario/read/problems.hpp"
#include "scenario/read/values.hpp"
#include "scenario/yaml/tree.hpp"

namespace faultrun::scenario {

/// Whether ${NAME} could refer to it.
bool is_variable_name(std::string_view name);

/// Whether the text has $NAME or ${NAME}, for a shell or for a scenario.
bool mentions(std::string_view text, const std::string& name);
/// Whether that is so anywhere under one of the scenario's keys, as written.
bool mentions(const Scenario& scenario, std::string_view key, const std::string& name);

/// The names that one run of a scenario can use. All that it is given must outlive it.
class Scope {
public:
    /// `source` is the text that the nodes come from.
    Scope(std::string_view source, std::string_view directory, const Variables& environment,
          std::span<const std::string> ports)
        : source_(source), directory_(directory), environment_(environment), ports_(ports) {}

    /// A scope for a service, whose own names hide those of this one.
    Scope inner();

    /// The first definition of a name counts, so the matrix goes in before `env`. Without a node,
    /// the name is one whose mistake has been reported, and whose uses fail quietly.
    void define(const std::string& name, const Node* value);

    /// The value of a defined name. Throws Problem, as does `expand`.
    const Value& value_of(const std::string& name);
    Value expand(const Node& scalar);

    /// The value as it was written, if `scalar` is nothing but a reference to a defined name.
    const Node* definition_of(const Node& scalar) const;

    /// The defined names that `scalar` refers to.
    std::set<std::string> names_in(const Node& scalar);

private:
    struct Definition {
        const Node* node;
        std::optional<Value> value;
        std::optional<Problem> problem;
        bool in_progress = false;
    };
    struct Reference;
    struct Expansion;

    void append(std::string_view text, Expansion& into, std::size_t depth);
    void append_reference(const Reference& reference, Expansion& into, std::size_t depth);
    const Value& evaluate(const std::string& name, Definition& definition, std::size_t depth);
    Problem not_set(const Reference& reference, std::size_t offset) const;
    std::size_t locate(std::string_view written, std::size_t offset) const;

    std::string_view source_;
    std::string_view directory_;
    const Variables& environment_;
    std::span<const std::string> ports_;
    Scope* outer_ = nullptr;
    std::map<std::string, Definition, std::less<>> definitions_;
};

}  // namespace faultrun::scenario
