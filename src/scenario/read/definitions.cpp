#include "scenario/read/definitions.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scenario/read/limits.hpp"
#include "scenario/read/variables.hpp"

namespace faultrun::scenario {

namespace {

void check_port_name(const Value& name, const Fields& top) {
    if (!is_variable_name(name.text) || name.text == "SCENARIO_DIR") {
        name.reject("cannot name a port",
                    "write a variable's name, as in 'ports: [PORT]'; each run gives it a number");
    }
    for (const std::string_view key : {"env", "matrix"}) {
        const Node* map = top.find(key);
        if (map == nullptr || std::ranges::count(map->children, name.text, &Node::key) == 0)
            continue;
        name.reject(fmt::format("is a port, and is also in '{}'", key),
                    "remove one of them: a port is in every command's environment already");
    }
}

}  // namespace

Definitions read_env(const Node* env, Problems& problems) {
    if (env == nullptr) return {};
    if (!env->is_map()) {
        problems.add({env->offset, "'env' must map names to values",
                      "write 'NAME: value' for each, with no '-' and no '='"});
        return {};
    }
    Definitions entries;
    for (const Node& entry : env->children) {
        const bool sound = problems.attempt([&] {
            if (entry.key.empty() ||
                entry.key.find_first_of(std::string("=\0", 2)) != std::string::npos) {
                throw Problem{entry.key_offset,
                              fmt::format("{} cannot name a variable", quote(entry.key)),
                              "write 'NAME: value'"};
            }
            require_scalar(entry);
        });
        entries.emplace_back(entry.key, sound ? &entry : nullptr);
    }
    return entries;
}

void define_all(const Definitions& definitions, Scope& scope) {
    for (const auto& entry : definitions) scope.define(entry.first, entry.second);
}

Variables evaluate_all(const Definitions& definitions, Scope& scope, Reader& reader) {
    Variables variables;
    for (const auto& entry : definitions) {
        if (entry.second == nullptr) continue;
        reader.problems().attempt([&] {
            const Value& value = scope.value_of(entry.first);
            const std::size_t size = std::max(value.text.size(), value.shown.size());
            reader.spend(sizeof(Variables::value_type) + entry.first.size() + size +
                             entry.second->text.size(),
                         value.offset);
            variables.emplace_back(entry.first, value.text);
        });
    }
    return variables;
}

std::vector<std::string> read_ports(const Fields& top, Problems& problems) {
    std::vector<std::string> ports;
    Reader(problems).each(top, "ports", [&](const Value& name) {
        if (std::ranges::count(ports, name.text) > 0)
            name.reject("is in 'ports' twice", "give each port a name of its own");
        if (ports.size() == limits::ports) {
            problems.stop({name.offset, fmt::format("there are more than {} ports", limits::ports),
                           "list only those that something listens on"});
        }
        ports.push_back(name.text);
        check_port_name(name, top);
    });
    return ports;
}

}  // namespace faultrun::scenario
