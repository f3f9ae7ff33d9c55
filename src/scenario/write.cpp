#include "scenario/write.hpp"

#include <algorithm>
#include <filesystem>

#include "scenario/inject.hpp"
#include "scenario/keys.hpp"
#include "scenario/read/matrix.hpp"
#include "scenario/yaml/emit.hpp"
#include "sys/names.hpp"
#include "sys/text.hpp"

namespace faultrun::scenario {

namespace {

Node empty_map() {
    return {.type = Node::Type::map};
}

Node verbatim(std::string_view text) {
    Node node{.text = std::string(text)};
    node.quoted = node.is_null();
    return node;
}

Node literal(std::string_view text) {
    return verbatim(escape_variables(text));
}

Node number(std::uint64_t value) {
    return verbatim(std::to_string(value));
}

Node outcome_node(Outcome outcome) {
    return verbatim(outcome_name(outcome));
}

Node exit_node(const sys::Exit& exit) {
    return exit.signal != 0 ? verbatim(sys::signal_name(exit.signal)) : number(exit.code);
}

template <typename Item, typename Convert>
Node list_of(const std::vector<Item>& all, Convert convert) {
    Node list{.type = Node::Type::list};
    for (const Item& item : all) list.children.push_back(convert(item));
    return list;
}

template <typename Item, typename Convert>
Node one_or_list(const std::vector<Item>& all, Convert convert) {
    return all.size() == 1 ? convert(all[0]) : list_of(all, convert);
}

void append(Node& map, std::string_view key, Node value) {
    value.key = key;
    map.children.push_back(std::move(value));
}

void erase(Node& map, std::string_view key) {
    std::erase_if(map.children, [&](const Node& child) { return sys::lower(child.key) == key; });
}

// An empty value leaves the key out.
void set(Node& map, std::string_view key, Node value) {
    erase(map, key);
    if (!value.text.empty() || !value.children.empty()) append(map, key, std::move(value));
}

// The known keys that have values, in lower case and in their table's order.
Node tidy(const Node& map, Level level) {
    Node result = empty_map();
    for (const Key& key : keys(level)) {
        const Node* value = map.find(key.name);
        if (value == nullptr || value->is_null()) continue;
        set(result, key.name,
            key.shape == Shape::trigger  ? tidy(*value, Level::trigger)
            : key.shape == Shape::expect ? tidy(*value, Level::expect)
                                         : *value);
    }
    return result;
}

Node variables_node(const Variables& variables) {
    Node map = empty_map();
    for (const auto& variable : variables) append(map, variable.first, literal(variable.second));
    return map;
}

Node from_members(const Expectation& expect) {
    const Expectation usual;
    Node map = empty_map();
    if (expect.outcomes != usual.outcomes) {
        set(map, "outcome", one_or_list(expect.outcomes, outcome_node));
    }
    set(map, "exit", one_or_list(expect.exits, exit_node));
    set(map, "stdout", one_or_list(expect.stdout_patterns, literal));
    set(map, "stderr", one_or_list(expect.stderr_patterns, literal));
    set(map, "check", verbatim(expect.check));
    set(map, "invariant", verbatim(expect.invariant));
    if (expect.grace != usual.grace) set(map, "grace", verbatim(exact_text(expect.grace)));
    return map;
}

Node from_members(const Scenario& scenario) {
    const Scenario usual;
    Node root = empty_map();
    set(root, "name", literal(scenario.name));
    set(root, "description", literal(scenario.description));
    const auto* argv = std::get_if<Argv>(&scenario.run);
    set(root, "run",
        argv != nullptr ? list_of(*argv, literal)
                        : verbatim(std::get<ShellCommand>(scenario.run).text));
    set(root, "files",
        list_of(scenario.files, [](const CarriedFile& f) { return literal(f.source); }));
    set(root, "workdir", literal(scenario.workdir));
    set(root, "build", verbatim(scenario.build));
    set(root, "setup", verbatim(scenario.setup));
    set(root, "teardown", verbatim(scenario.teardown));
    // As a matrix these would lengthen the name, which is already whole.
    Variables variables = scenario.matrix;
    variables.insert(variables.end(), scenario.env.begin(), scenario.env.end());
    set(root, "env", variables_node(variables));
    set(root, "stdin", literal(scenario.stdin_file));
    set(root, "stdout", literal(scenario.stdout_file));
    set(root, "stderr", literal(scenario.stderr_file));
    if (scenario.timeout != usual.timeout) {
        set(root, "timeout", verbatim(exact_text(scenario.timeout)));
    }
    if (scenario.seed) set(root, "seed", number(*scenario.seed));
    if (scenario.success != usual.success) set(root, "success", list_of(scenario.success, number));
    if (!scenario.baseline) set(root, "baseline", verbatim("false"));
    set(root, "expect", from_members(scenario.expect));
    return root;
}

Node from_source(const Scenario& scenario) {
    Node root = tidy(*scenario.source, Level::scenario);
    const Node* name = root.find("name");
    if (name == nullptr || sys::trim(name->text).empty()) {
        set(root, "name", literal(std::filesystem::path(scenario.file).stem().string()));
    }
    Problems none("", "");
    const auto axes = read_matrix(root.find("matrix"), none);
    const auto chosen = combination(axes, scenario.combination);
    Node matrix = empty_map();
    for (std::size_t i = 0; i < axes.size(); ++i) {
        append(matrix, axes[i].name, {.type = Node::Type::list, .children = {*chosen[i]}});
    }
    set(root, "matrix", std::move(matrix));
    return root;
}

// From what `--inject` takes to what a file says: lists in brackets, and `${` as text.
void adapt_inject(Node& map, Level level) {
    for (Node& child : map.children) {
        const Key* key = find_key(level, child.key);
        Node value = literal(child.text);
        if (key != nullptr && key->count == Count::names && child.is_scalar()) {
            value = one_or_list(sys::split(child.text, ','),
                                [](std::string_view name) { return literal(sys::trim(name)); });
        } else if (!child.is_scalar()) {
            adapt_inject(child, Level::trigger);
            continue;
        }
        value.key = child.key;
        child = std::move(value);
    }
}

Node fault_node(const Fault& fault) {
    if (fault.source) return tidy(*fault.source, Level::fault);
    Problems problems("--inject", fault.text);
    Node node = inject_tree(problems);
    adapt_inject(node, Level::fault);
    return tidy(node, Level::fault);
}

Node pinned(Node fault, const Pin& pin) {
    erase(fault, "probability");
    set(fault, "nth", pin.nth ? number(*pin.nth) : Node{});
    set(fault, "times",
        pin.times == unlimited ? verbatim("forever")
        : pin.times == 1       ? Node{}
                               : number(pin.times));
    if (!pin.path.empty()) set(fault, "path", literal(pin.path));
    for (const std::string& key : pin.without) erase(fault, key);
    return tidy(fault, Level::fault);
}

Node faults_node(const std::vector<Fault>& faults, const std::vector<FaultRewrite>& rewrites) {
    Node list{.type = Node::Type::list};
    for (std::size_t i = 0; i < faults.size(); ++i) {
        const Node fault = fault_node(faults[i]);
        if (i >= rewrites.size() || std::holds_alternative<AsWritten>(rewrites[i])) {
            list.children.push_back(fault);
        } else if (const auto* pins = std::get_if<std::vector<Pin>>(&rewrites[i])) {
            for (const Pin& pin : *pins) list.children.push_back(pinned(fault, pin));
        }
    }
    return list;
}

void rewrite_values(Node& node, const Rewrite& rewrite) {
    if (node.is_scalar()) node.text = rewrite.each_value(node.text);
    for (Node& child : node.children) rewrite_values(child, rewrite);
}

void set_program(Node& run, const std::string& program) {
    if (run.is_list()) {
        run.children.front() = literal(program);
        return;
    }
    const std::size_t start = run.text.find_first_not_of(" \t\n");
    run.text.replace(start, run.text.find_first_of(" \t\n", start) - start,
                     sys::shell_quote(program));
}

}  // namespace

std::string to_yaml(const Scenario& scenario, const Rewrite& rewrite) {
    Node root = scenario.source ? from_source(scenario) : from_members(scenario);
    if (rewrite.seed) set(root, "seed", number(*rewrite.seed));
    if (const Node* name = root.find("name"); name != nullptr && !rewrite.name_suffix.empty())
        set(root, "name", verbatim(name->text + escape_variables(rewrite.name_suffix)));
    if (rewrite.description) set(root, "description", literal(*rewrite.description));
    if (rewrite.timeout) set(root, "timeout", verbatim(exact_text(*rewrite.timeout)));
    if (rewrite.expect) set(root, "expect", from_members(*rewrite.expect));
    if (rewrite.files) {
        set(root, "files", list_of(*rewrite.files, verbatim));
        if (!rewrite.files->empty()) erase(root, "workdir");
    }
    if (rewrite.workdir) {
        set(root, "workdir", verbatim(*rewrite.workdir));
        if (!rewrite.workdir->empty()) erase(root, "files");
    }
    set(root, "faults", faults_node(scenario.faults, rewrite.faults));
    for (Node& child : root.children) {
        const bool is_given = child.key == "files" && rewrite.files;
        if (rewrite.each_value && !is_given && child.key != "name" && child.key != "description")
            rewrite_values(child, rewrite);
    }
    if (rewrite.program) set_program(*root.find("run"), *rewrite.program);
    if (rewrite.stdin_file) set(root, "stdin", literal(*rewrite.stdin_file));
    return emit_yaml(tidy(root, Level::scenario));
}

std::string escape_variables(std::string_view text) {
    std::string escaped;
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (text.substr(i, 2) == "${") escaped += '$';
        escaped += text[i];
    }
    return escaped;
}

}  // namespace faultrun::scenario
