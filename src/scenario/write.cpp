#include "scenario/write.hpp"

#include "scenario/keys/row.hpp"
#include "scenario/yaml/emit.hpp"
#include "sys/text.hpp"

namespace faultrun::scenario {

namespace {

Node pinned(Fault fault, const Pin& pin) {
    const Timing old = fault.timing;
    fault.timing = {.nth = pin.nth, .times = pin.times, .after = old.after, .until = old.until};
    if (!pin.path.empty()) fault.selector.path = pin.path;
    Node node = fault_node(fault);
    for (const std::string& key : pin.without) node.erase(key);
    return node;
}

Node faults_node(const std::vector<Fault>& faults, const std::vector<FaultRewrite>& rewrites) {
    Node list{.type = Node::Type::list};
    for (std::size_t i = 0; i < faults.size(); ++i) {
        if (i >= rewrites.size() || std::holds_alternative<AsWritten>(rewrites[i])) {
            list.children.push_back(fault_node(faults[i]));
        } else if (const auto* pins = std::get_if<std::vector<Pin>>(&rewrites[i])) {
            for (const Pin& pin : *pins) list.children.push_back(pinned(faults[i], pin));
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
    Scenario edited = scenario;
    if (rewrite.seed) edited.seed = rewrite.seed;
    if (rewrite.description) edited.description = *rewrite.description;
    if (rewrite.timeout) edited.timeout = *rewrite.timeout;
    if (rewrite.expect) edited.expect = *rewrite.expect;
    Node root = scenario_node(edited);
    if (const Node* name = root.find("name"); name != nullptr && !rewrite.name_suffix.empty())
        root.set("name", verbatim(name->text + escape_variables(rewrite.name_suffix)));
    if (rewrite.files) {
        root.set("files", list_of(*rewrite.files, verbatim));
        if (!rewrite.files->empty()) root.erase("workdir");
    }
    if (rewrite.workdir) {
        root.set("workdir", verbatim(*rewrite.workdir));
        if (!rewrite.workdir->empty()) root.erase("files");
    }
    root.set("faults", faults_node(scenario.faults, rewrite.faults));
    for (Node& child : root.children) {
        const bool is_given = child.key == "files" && rewrite.files;
        if (rewrite.each_value && !is_given && child.key != "name" && child.key != "description")
            rewrite_values(child, rewrite);
    }
    if (rewrite.program) set_program(*root.find("run"), *rewrite.program);
    if (rewrite.stdin_file) root.set("stdin", literal(*rewrite.stdin_file));
    return emit_yaml(tidy(root, Level::scenario));
}

std::string escape_variables(std::string_view text) {
    return sys::replaced(text, "${", "$${");
}

}  // namespace faultrun::scenario
